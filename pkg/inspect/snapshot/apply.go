package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/change"
)

// Left is a path that Apply did not bring to its last state.
type Left struct {
	Dir  string `json:"dir"`
	Path string `json:"path"`
	Why  string `json:"why"`
	// Forcible means that it was left only for a Doubt.
	Forcible bool `json:"forcible,omitempty"`
}

// Apply makes each change whose path is still in its Before state, and names the rest. Force includes those in doubt.
// If any content that it needs is missing, it fails having changed nothing. Run again, it finishes what it began.
func Apply(store Store, changes []change.Change, force bool) (done []change.Change, left []Left, err error) {
	var steps []change.Change
	moves, rest := findMoves(change.Net(changes))
	for len(rest) > 0 {
		count := 1
		for count < len(rest) && rest[count].Dir == rest[0].Dir && rest[count].Path == rest[0].Path {
			count++
		}
		step, leave := plan(rest[:count], force)
		if rest = rest[count:]; leave.Why != "" {
			left = append(left, leave)
		}
		if step.Before.Same(step.After) {
			continue
		}
		if _, err := store.Content(step.After); err != nil {
			return nil, nil, fault.New(Missing, "nothing was changed, since the kept copy of %q is lost: %w", step.Abs(), err)
		}
		steps = append(steps, step)
	}
	// A moved file needs its new directory first, and is in the way of its old one's removal.
	steps, emptied := splitEmptied(steps, moves)
	done, failed := carryOut(store, steps)
	for _, m := range moves {
		if moved, err := m.carryOut(); moved {
			done = append(done, m.from, m.to)
		} else if err != nil {
			left = append(left, Left{Dir: m.from.Dir, Path: m.from.Path, Why: explain(err)})
		}
	}
	removed, kept := carryOut(store, emptied)
	done, failed = append(done, removed...), append(failed, kept...)
	slices.SortStableFunc(done, change.ByPath)
	return done, append(left, failed...), nil
}

var errChanged = errors.New("it has changed since")

// carryOut looks at each path once more as it gets to it: a large undo takes seconds, and the user may save meanwhile.
func carryOut(store Store, steps []change.Change) (done []change.Change, left []Left) {
	failures := make([]error, len(steps))
	removes := func(step change.Change) bool {
		return step.Before.Exists() && (!step.After.Exists() || step.Before.IsDir() != step.After.IsDir())
	}
	for i, step := range slices.Backward(steps) {
		if removes(step) {
			failures[i] = ifStill(step, step.Before, (*beneath.Dir).Remove)
		}
	}
	for i, step := range steps {
		if from, to := step.Before, step.After; to.Exists() && failures[i] == nil {
			if removes(step) {
				from = change.State{}
			}
			var content []byte
			if content, failures[i] = store.Content(to); failures[i] == nil {
				failures[i] = ifStill(step, from, func(dir *beneath.Dir, name string) error { return dir.Put(name, to.Mode, to.UID, to.GID, content) })
			}
		}
		if failures[i] == nil {
			done = append(done, step)
		} else {
			left = append(left, Left{Dir: step.Dir, Path: step.Path, Why: explain(failures[i])})
		}
	}
	return done, left
}

func ifStill(step change.Change, expected change.State, act func(dir *beneath.Dir, name string) error) error {
	return beneath.At(step.Dir, step.Path, beneath.Writing, func(dir *beneath.Dir, name string) error {
		if now, _ := look(dir, name, MaxFile); !now.Same(expected) {
			return errChanged
		}
		return act(dir, name)
	})
}

func look(dir *beneath.Dir, name string, limit int64) (now change.State, err error) {
	var stat unix.Stat_t
	if err = dir.Lstat(name, &stat); err == nil {
		now, _ = read(dir, name, &stat, limit)
	}
	return now, err
}

// plan works out how far one path's changes can be taken from what is there now.
func plan(changes []change.Change, force bool) (step change.Change, left Left) {
	last := changes[len(changes)-1]
	left = Left{Dir: last.Dir, Path: last.Path}
	var now change.State
	err := beneath.At(last.Dir, last.Path, beneath.Reading, func(dir *beneath.Dir, name string) (err error) {
		now, err = look(dir, name, MaxFile)
		return err
	})
	if err != nil && !beneath.Gone(err) {
		left.Why = explain(err)
		return change.Change{}, left
	}
	target := now
	for _, c := range changes {
		switch {
		case !c.After.Kept() && !c.After.IsFile():
			left.Why = cmp.Or(left.Why, "a pipe, a socket or a device cannot be made again")
		case !c.After.Kept() || !c.Before.Kept() && c.Before.IsFile():
			left.Why = cmp.Or(left.Why, fmt.Sprintf("its content was not kept: it is over %d MiB, unreadable, or past the project's first %d GiB", MaxFile>>20, MaxTotal>>30))
		case !target.Same(c.Before):
			left.Why = cmp.Or(left.Why, errChanged.Error())
		case c.Doubt != "" && !force:
			left.Why, left.Forcible = c.Doubt.Why(), true
		default:
			target = c.After
		}
	}
	if target.Same(last.After) {
		left.Why = ""
	}
	return last.Between(now, target), left
}

func explain(err error) string {
	switch {
	case errors.Is(err, unix.ENOTEMPTY):
		return "it holds other files"
	case beneath.Gone(err):
		return "its directory is gone, or has been replaced"
	}
	return err.Error()
}
