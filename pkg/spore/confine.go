package spore

import (
	"github.com/spore/spore/pkg/base/rights"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/operate/launch"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/protocol/inspection"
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

// Confine takes from this process, for good, all but the reading of the workspaces and what options name. It first
// starts a launcher, which then makes each change for it, checked against the configuration of the moment.
// Call it before the Host is shared.
//
// Send, Follow, Attach, Stop, Wrap, Extend, List, Show, Log, Usage, Paused and the watches go on
// working, and Config keeps only its directories and limits. The channel is closed if the launcher
// dies; the server should then exit.
func (h *Host) Confine(options ConfineOptions) (launcherGone <-chan struct{}, err error) {
	paths, err := lookup.Directories(h.Config)
	if err != nil {
		return nil, err
	}
	conn, err := launch.StartLauncher(h.Config.Home, options.Files, append(h.Config.ServerVariables(), options.Withhold...))
	if err != nil {
		return nil, err
	}
	if err := rights.Keep(rights.Kept{Databases: paths, Paths: options.Paths, Directories: true, Network: options.Network}); err != nil {
		conn.Close()
		return nil, err
	}
	inspection.RelaySchemas(conn)
	c := h.Config
	h.Starter.Launcher, h.Config = conn, &config.Config{Dir: c.Dir, StateDir: c.StateDir, Home: c.Home, LargestFile: c.LargestFile, FreeFloor: c.FreeFloor}
	return conn.Done(), nil
}

// ServerFile reads a server's file of the configuration directory, as it is now.
func (h *Host) ServerFile(name string) (config.ServerFile, error) {
	if h.Starter.Launcher != nil {
		return launch.Call[config.ServerFile](h.Starter.Launcher, launch.MethodFile, name)
	}
	return h.Config.ServerFile(name)
}
