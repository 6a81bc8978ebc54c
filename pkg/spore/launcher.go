package spore

import (
	"context"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner"
)

// LauncherVerb is the hidden verb of spore that calls ServeLauncher.
const LauncherVerb = "__launcher"

// The launcher's methods. The one parameter of each is a name.
const (
	launcherAdmit   = "admit"
	launcherWake    = "wake"
	launcherShow    = "show"
	launcherPaused  = "paused"
	launcherRelease = "release"
	launcherFile    = "file"
)

type pauseState struct {
	Why    string
	Paused bool
}

// launcher does for a confined server what that cannot do itself.
type launcher struct {
	home  string
	files []string
	// working is read-locked by each request, so that none is cut short at exit.
	working sync.RWMutex
}

// ServeLauncher answers the server that started this process, until that has gone.
func ServeLauncher(home string, files []string) error {
	socket, err := rpc.Inherited(3)
	if err != nil {
		return err
	}
	l := &launcher{home: home, files: files}
	<-rpc.Serve(socket, rpc.Table{
		launcherAdmit: forSpore(l, func(_ context.Context, h *Host, ws workspace.Workspace) (rpc.None, error) {
			return rpc.None{}, h.admits(ws, record.Terms{})
		}),
		launcherWake: forSpore(l, func(_ context.Context, _ *Host, ws workspace.Workspace) (bool, error) {
			return runner.Wake(ws, nil)
		}),
		launcherShow: forSpore(l, func(_ context.Context, h *Host, ws workspace.Workspace) (Details, error) {
			return h.Show(ws.Name)
		}),
		launcherRelease: forSpore(l, func(ctx context.Context, h *Host, ws workspace.Workspace) (time.Time, error) {
			return h.Release(ctx, ws.Name)
		}),
		launcherPaused: rpc.Func(l.paused),
		launcherFile:   rpc.Func(l.file),
	}).Done()
	l.working.Lock()
	return nil
}

// forSpore reads the configuration anew for each request.
func forSpore[R any](l *launcher, act func(context.Context, *Host, workspace.Workspace) (R, error)) rpc.Method {
	return rpc.Func(func(ctx context.Context, name string) (none R, err error) {
		l.working.RLock()
		defer l.working.RUnlock()
		if err := workspace.CheckName(name); err != nil {
			return none, err
		}
		h, err := Open()
		if err != nil {
			return none, err
		}
		if h.Config.Home != l.home {
			return none, fault.New(config.Invalid, "the spores' home has moved from %s to %s", l.home, h.Config.Home).Hint("restart the server")
		}
		ws, err := h.Workspace(name)
		if err != nil {
			return none, err
		}
		return act(ctx, h, ws)
	})
}

func (*launcher) paused(context.Context, string) (state pauseState, err error) {
	settings, err := config.Locate()
	if err == nil {
		state.Why, state.Paused = runner.Paused(settings)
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
	settings, err := loadConfig()
	if err != nil {
		return config.ServerFile{}, err
	}
	return settings.ServerFile(name)
}
