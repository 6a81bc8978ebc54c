package spore

import (
	"context"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/spore/spore/pkg/base/rights"
	"github.com/spore/spore/pkg/base/sibling"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner"
)

// ConfineOptions say what a server needs besides the workspaces and its open sockets.
type ConfineOptions struct {
	// Files are patterns for the names that ServerFile may still read.
	Files []string
	// Paths are further files and directories to read and write.
	Paths []string
	// Network lets it make connections.
	Network bool
	// Withhold names variables that no runner inherits, besides Config.ServerVariables.
	Withhold []string
}

// Confine takes from this process, for good, all but the workspaces and what options name. Children
// would inherit that, so it first starts a launcher, which then starts turns and checks them against the
// configuration of the moment. Call it before the Host is shared.
//
// Send, Follow, Attach, Stop, Wrap, Extend, List, Show, Log, Usage, Paused and the watches go on
// working, and Config keeps only its directories and limits. The channel is closed if the launcher
// dies; the server should then exit.
func (h *Host) Confine(options ConfineOptions) (launcherGone <-chan struct{}, err error) {
	paths, err := h.workspacePaths()
	if err != nil {
		return nil, err
	}
	conn, err := startLauncher(h.Config.Home, options.Files, append(h.Config.ServerVariables(), options.Withhold...))
	if err != nil {
		return nil, err
	}
	if err := rights.Keep(rights.Kept{Paths: append(paths, options.Paths...), Directories: true, Network: options.Network}); err != nil {
		conn.Close()
		return nil, err
	}
	c := h.Config
	h.launcher, h.Config = conn, &config.Config{Dir: c.Dir, StateDir: c.StateDir, Home: c.Home, LargestFile: c.LargestFile, FreeFloor: c.FreeFloor}
	return conn.Done(), nil
}

func startLauncher(home string, files, withheld []string) (*rpc.Conn, error) {
	launcher, err := sibling.Verb(context.Background(), append([]string{LauncherVerb, home}, files...)...)
	if err != nil {
		return nil, err
	}
	launcher.Env = slices.DeleteFunc(os.Environ(), func(assignment string) bool {
		name, value, _ := strings.Cut(assignment, "=")
		return slices.ContainsFunc(withheld, func(variable string) bool {
			return variable == name || config.Holds(value, os.Getenv(variable))
		})
	})
	launcher.Dir = "/"
	launcher.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // it ends with the connection, and not with a Ctrl-C
	socket, err := rpc.StartConnected(launcher)
	if err != nil {
		return nil, err
	}
	go func() { _ = launcher.Wait() }()
	return rpc.Serve(socket, nil), nil
}

func ask[R any](h *Host, method, name string) (result R, err error) {
	err = h.launcher.Call(context.Background(), method, name, &result)
	return result, err
}

// ServerFile reads a server's file of the configuration directory, as it is now.
func (h *Host) ServerFile(name string) (config.ServerFile, error) {
	if h.launcher != nil {
		return ask[config.ServerFile](h, launcherFile, name)
	}
	return h.Config.ServerFile(name)
}

// wake is runner.Wake for any Host.
func (h *Host) wake(ws workspace.Workspace, deliver func() error) (started bool, err error) {
	if h.launcher == nil {
		return runner.Wake(ws, deliver)
	}
	if deliver == nil {
		return ask[bool](h, launcherWake, ws.Name)
	}
	if err := deliver(); err != nil {
		return false, err
	}
	started, _ = ask[bool](h, launcherWake, ws.Name) // the message is safe even if this fails
	return started, nil
}

func (h *Host) launcherAdmits(ws workspace.Workspace, terms record.Terms) error {
	if terms.Unsafe {
		return fault.New(fault.Denied, "a confined server cannot ask for an unconfined turn")
	}
	_, err := ask[rpc.None](h, launcherAdmit, ws.Name)
	return err
}

func (h *Host) launcherShows(name string) (Details, error) {
	return ask[Details](h, launcherShow, name)
}
