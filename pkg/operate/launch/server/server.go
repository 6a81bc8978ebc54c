// Package server is the launcher's process, which stays unconfined and answers a confined server's few requests.
package server

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/dispatch"
	"github.com/spore/spore/pkg/operate/launch"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner"
	"github.com/spore/spore/pkg/spore"
)

// launcher does what a confined server cannot do itself.
type launcher struct {
	home  string
	files []string
	// working is read-locked by each request, so that none is cut short at exit.
	working sync.RWMutex
}

// Serve answers the server that started this process, until that server exits.
func Serve(home string, files []string, readOnly bool) error {
	socket, err := rpc.Inherited(3)
	if err != nil {
		return err
	}
	l := &launcher{home: home, files: files}
	<-rpc.Serve(socket, l.methods(readOnly)).Done()
	l.working.Lock()
	return nil
}

func (l *launcher) methods(readOnly bool) rpc.Table {
	if readOnly {
		return rpc.Table{launch.MethodFindings: rpc.Func(l.findings)}
	}
	table := rpc.Table{
		launch.MethodWake: forSpore(l, func(_ context.Context, _ *spore.Host, ws workspace.Workspace) (bool, error) {
			return runner.Wake(ws, nil)
		}),
		launch.MethodShow: forSpore(l, func(_ context.Context, host *spore.Host, ws workspace.Workspace) (spore.Details, error) {
			return host.Show(ws.Name)
		}),
		launch.MethodRelease: forSpore(l, func(ctx context.Context, host *spore.Host, ws workspace.Workspace) (time.Time, error) {
			return dispatch.Release(ctx, host, ws.Name)
		}),
		launch.MethodPaused:  rpc.Func(l.paused),
		launch.MethodHealthy: rpc.Func(l.healthy),
		launch.MethodMetrics: rpc.Func(l.metrics),
		launch.MethodFile:    rpc.Func(l.file),
	}
	maps.Copy(table, l.changes())
	maps.Copy(table, inspection.SchemaRelay())
	return table
}

// forSpore makes a method that acts on one spore. It reads the configuration again for each request.
func forSpore[R any](l *launcher, act func(context.Context, *spore.Host, workspace.Workspace) (R, error)) rpc.Method {
	return rpc.Func(func(ctx context.Context, name string) (none R, err error) {
		l.working.RLock()
		defer l.working.RUnlock()
		if err := workspace.CheckName(name); err != nil {
			return none, err
		}
		host, err := l.open()
		if err != nil {
			return none, err
		}
		ws, err := host.Workspace(name)
		if err != nil {
			return none, err
		}
		return act(ctx, host, ws)
	})
}

func (l *launcher) open() (*spore.Host, error) {
	host, err := spore.Open()
	if err == nil && host.Config.Home != l.home {
		return nil, fault.New(fault.BadConfig, "the spores' home has moved from %s to %s", l.home, host.Config.Home).Hint("restart the server")
	}
	return host, err
}

func (*launcher) paused(context.Context, string) (state launch.PauseState, err error) {
	settings, err := config.Locate()
	if err == nil {
		state.Why, state.Paused = settings.Paused()
	}
	return state, err
}

func (l *launcher) file(_ context.Context, name string) (config.ServerFile, error) {
	if !filepath.IsLocal(name) || !slices.ContainsFunc(l.files, func(pattern string) bool {
		matches, _ := filepath.Match(pattern, name)
		return matches
	}) {
		return config.ServerFile{}, fault.New(fault.Denied, "%.80q is not a file of this server", name)
	}
	settings, err := spore.LoadConfig()
	if err != nil {
		return config.ServerFile{}, err
	}
	return settings.ServerFile(name)
}
