package spore

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner"
)

// Paused is the type of the refusal of a message during a pause.
const Paused fault.Type = "PAUSED"

// Paused reports whether the user's spores are paused, and why.
func (h *Host) Paused() (why string, paused bool) {
	if h.launcher != nil {
		state, _ := ask[pauseState](h, launcherPaused, "")
		return state.Why, state.Paused
	}
	return runner.Paused(h.Config)
}

// Pause stops every turn and job, and lets none start until Unpause. It returns the spores that it stopped.
func (h *Host) Pause(ctx context.Context, why string) (stopped []string, err error) {
	if err := os.MkdirAll(h.Config.StateDir, 0o700); err != nil {
		return nil, err
	}
	// On a full disk the file may stay empty, which pauses all the same.
	err = os.WriteFile(runner.PauseFile(h.Config), []byte(why), 0o600)
	if _, paused := h.Paused(); !paused {
		return nil, err
	}
	return h.eachSpore(func(ws workspace.Workspace) (bool, error) {
		turn, turnErr := h.haltTurn(ctx, ws) // first, since it could start a job
		jobs, err := h.haltJobs(ws)
		return turn || jobs, errors.Join(turnErr, err)
	})
}

func (h *Host) haltTurn(ctx context.Context, ws workspace.Workspace) (bool, error) {
	if _, running := ws.Holder(); !running {
		return false, nil
	}
	_, err := h.Stop(ctx, ws.Name)
	if fault.Is(err, NotRunning) {
		return false, nil
	}
	return err == nil, err
}

// Unpause lets turns start again, and starts them for the messages and held deliveries that wait. It returns those spores.
func (h *Host) Unpause() (woken []string, err error) {
	if err := os.Remove(runner.PauseFile(h.Config)); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return h.eachSpore(func(ws workspace.Workspace) (bool, error) {
		summary, err := record.Summarize(ws)
		switch {
		case err != nil:
			return false, err
		case summary.Waiting > 0:
			return runner.Wake(ws, nil) // the end of that turn releases what is held
		case summary.NextRelease.IsZero():
			return false, nil
		}
		rec, err := record.Open(ws)
		if err != nil {
			return false, err
		}
		defer rec.Close()
		return runner.StartRelease(rec), nil
	})
}

// eachSpore acts on all spores and one-off runs, several at a time, and returns those that act chose.
// One that fails does not stop the rest.
func (h *Host) eachSpore(act func(workspace.Workspace) (bool, error)) (chosen []string, err error) {
	spores, err := workspace.List(h.Config.Home)
	oneOffs, oneOffErr := workspace.ListOneOffs(h.Config.Home)
	spores = append(spores, oneOffs...)
	acted, failures := make([]bool, len(spores)), make([]error, len(spores))
	inParallel(len(spores), 16, func(i int) { acted[i], failures[i] = act(spores[i]) })
	chosen = []string{}
	for i, ws := range spores {
		if acted[i] {
			chosen = append(chosen, ws.Name)
		}
	}
	return chosen, errors.Join(append(failures, err, oneOffErr)...)
}
