package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/beneath"
	"github.com/spore/spore/pkg/fault"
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
func Apply(store Store, changes []Change, force bool) (done []Change, left []Left, err error) {
	var steps []Change
	for rest := Net(changes); len(rest) > 0; {
		count := 1
		for count < len(rest) && rest[count].Dir == rest[0].Dir && rest[count].Path == rest[0].Path {
			count++
		}
		step, leave := plan(rest[:count], force)
		if rest = rest[count:]; leave.Why != "" {
			left = append(left, leave)
		}
		if step.Before.same(step.After) {
			continue
		}
		if _, err := store.Content(step.After); err != nil {
			return nil, nil, fault.New(Missing, "nothing was changed, since the kept copy of %q is lost: %w", step.Abs(), err)
		}
		steps = append(steps, step)
	}

	failures := make([]error, len(steps))
	for i, step := range slices.Backward(steps) {
		if step.Before.Exists() && (!step.After.Exists() || step.Before.IsDir() != step.After.IsDir()) {
			failures[i] = beneath.At(step.Dir, step.Path, beneath.Writing, (*beneath.Dir).Remove)
		}
	}
	for i, step := range steps {
		if to := step.After; to.Exists() && failures[i] == nil {
			failures[i] = beneath.At(step.Dir, step.Path, beneath.Writing, func(dir *beneath.Dir, name string) error {
				content, err := store.Content(to)
				if err != nil {
					return err
				}
				return dir.Put(name, to.Mode, to.UID, to.GID, content)
			})
		}
		if failures[i] == nil {
			done = append(done, step)
		} else {
			left = append(left, Left{Dir: step.Dir, Path: step.Path, Why: explain(failures[i])})
		}
	}
	return done, left, nil
}

// plan works out how far one path's changes can be taken from what is there now.
func plan(changes []Change, force bool) (step Change, left Left) {
	last := changes[len(changes)-1]
	left = Left{Dir: last.Dir, Path: last.Path}
	var now State
	err := beneath.At(last.Dir, last.Path, beneath.Reading, func(dir *beneath.Dir, name string) error {
		var stat unix.Stat_t
		err := dir.Lstat(name, &stat)
		if err == nil {
			now, _ = read(dir, name, &stat, MaxFile)
		}
		return err
	})
	if err != nil && !beneath.Gone(err) {
		left.Why = explain(err)
		return Change{}, left
	}
	target := now
	for _, c := range changes {
		switch {
		case !c.After.Kept() && !c.After.isFile():
			left.Why = cmp.Or(left.Why, "a pipe, a socket or a device cannot be made again")
		case !c.After.Kept() || !c.Before.Kept() && c.Before.isFile():
			left.Why = cmp.Or(left.Why, fmt.Sprintf("its content was not kept: it is over %d MiB, unreadable, or past the project's first %d GiB", MaxFile>>20, MaxTotal>>30))
		case !target.same(c.Before):
			left.Why = cmp.Or(left.Why, "it has changed since")
		case c.Doubt != "" && !force:
			left.Why, left.Forcible = c.Doubt.Why(), true
		default:
			target = c.After
		}
	}
	if target.same(last.After) {
		left.Why = ""
	}
	return last.between(now, target), left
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
