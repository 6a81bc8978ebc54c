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
	// Network lets the server make network connections.
	Network bool
	// Withhold names variables that no runner inherits, besides Config.ServerVariables.
	Withhold []string
}

// Confine permanently restricts this process to reading the workspaces and to what options name. It is meant for servers. Call
// it before the Host is shared between goroutines.
//
// Confine first starts a launcher: an unrestricted process that makes each change on the server's behalf. The launcher checks
// each request against the current configuration. If it dies, the returned channel is closed and the server should exit.
//
// Send, Follow, Attach, Stop, Wrap, Extend, List, Show, Log, Usage, Paused, Watch and WatchAll keep working. Config keeps only
// its directories and limits.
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

// ServerFile reads the current content of a server's file in the configuration directory.
func (h *Host) ServerFile(name string) (config.ServerFile, error) {
	if h.Starter.Launcher != nil {
		return launch.Call[config.ServerFile](h.Starter.Launcher, launch.MethodFile, name)
	}
	return h.Config.ServerFile(name)
}
