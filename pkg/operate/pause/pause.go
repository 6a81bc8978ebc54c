// Package pause stops all of a user's spores, and lets them run again.
package pause

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/parallel"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/background"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner"
	"github.com/spore/spore/pkg/spore"
)

// stopJobs stops a spore's jobs, and reports whether there were any.
func stopJobs(host *spore.Host, ws workspace.Workspace) (bool, error) {
	if !ws.RunsJobs() {
		return false, nil
	}
	_, err := host.StopJob(ws.Name, "")
	if fault.Is(err, fault.NotRunning) {
		return false, nil
	}
	return err == nil, err
}

// All stops every turn and job, and lets none start until Lift. It returns the spores that it stopped.
func All(ctx context.Context, host *spore.Host, why string) (stopped []string, err error) {
	if err := os.MkdirAll(host.Config.StateDir, 0o700); err != nil {
		return nil, err
	}
	// On a full disk the file may stay empty, which pauses all the same.
	err = os.WriteFile(host.Config.PauseFile(), []byte(why), 0o600)
	if _, paused := host.Paused(); !paused {
		return nil, err
	}
	_ = atomicfile.Sync(host.Config.PauseFile(), host.Config.StateDir) // so that a power cut does not lift the pause
	return eachSpore(host, func(ws workspace.Workspace) (bool, error) {
		turn, turnErr := stopTurn(ctx, host, ws) // stop the turn first, because it could start a job
		jobs, err := stopJobs(host, ws)
		return turn || jobs, errors.Join(turnErr, err)
	})
}

func stopTurn(ctx context.Context, host *spore.Host, ws workspace.Workspace) (bool, error) {
	if _, running := ws.Holder(); !running {
		return false, nil
	}
	_, err := host.Stop(ctx, ws.Name)
	if fault.Is(err, fault.NotRunning) {
		return false, nil
	}
	return err == nil, err
}

// Lift ends a pause, and starts whatever messages and work were waiting. It returns the spores that had any.
func Lift(host *spore.Host) (woken []string, err error) {
	if err := os.Remove(host.Config.PauseFile()); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return eachSpore(host, func(ws workspace.Workspace) (bool, error) {
		summary, err := record.Summarize(ws)
		switch {
		case err != nil:
			return false, err
		case summary.Waiting > 0:
			return runner.Wake(ws, nil) // the end of that turn releases the waiting webhooks
		case summary.NextRelease.IsZero() && summary.Work.Open() == 0:
			return false, nil
		}
		rec, err := record.Open(ws)
		if err != nil {
			return false, err
		}
		defer rec.Close()
		return background.StartRelease(rec), nil
	})
}

// eachSpore calls act on all spores and one-offs, several at a time. It returns those for which act returned true. One that
// fails does not stop the rest.
func eachSpore(host *spore.Host, act func(workspace.Workspace) (bool, error)) (chosen []string, err error) {
	spores, err := workspace.ListAll(host.Config.Home)
	oneOffs, oneOffErr := workspace.ListOneOffs(host.Config.Home)
	spores = append(spores, oneOffs...)
	acted, failures := make([]bool, len(spores)), make([]error, len(spores))
	parallel.Each(len(spores), 16, func(i int) { acted[i], failures[i] = act(spores[i]) })
	chosen = []string{}
	for i, ws := range spores {
		if acted[i] {
			chosen = append(chosen, ws.Name)
		}
	}
	return chosen, errors.Join(append(failures, err, oneOffErr)...)
}
