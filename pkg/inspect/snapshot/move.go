package snapshot

import (
	"path/filepath"
	"slices"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/protocol/change"
)

// move takes a file whose content was not kept from one path to another, which needs no copy.
type move struct{ from, to change.Change }

// findMoves takes out of net changes each removal and addition of one such file. Files are told apart by size and
// time of modification, so those that share both are left as they are.
func findMoves(net []change.Change) (moves []move, rest []change.Change) {
	type file struct {
		dir   string
		state change.State
	}
	removed, added := map[file][]change.Change{}, map[file][]change.Change{}
	for _, c := range net {
		switch {
		case c.Doubt != "":
		case c.Kind == change.Deleted && c.Before.IsFile() && !c.Before.Kept():
			removed[file{c.Dir, c.Before}] = append(removed[file{c.Dir, c.Before}], c)
		case c.Kind == change.Added && c.After.IsFile() && !c.After.Kept():
			added[file{c.Dir, c.After}] = append(added[file{c.Dir, c.After}], c)
		}
	}
	moved := map[change.Change]bool{}
	for _, c := range net {
		if from, to := removed[file{c.Dir, c.Before}], added[file{c.Dir, c.Before}]; len(from) == 1 && len(to) == 1 && from[0] == c {
			moves = append(moves, move{c, to[0]})
			moved[c], moved[to[0]] = true, true
		}
	}
	return moves, slices.DeleteFunc(net, func(c change.Change) bool { return moved[c] })
}

// splitEmptied sets apart the steps that remove a directory which a move takes a file out of.
func splitEmptied(steps []change.Change, moves []move) (others, emptied []change.Change) {
	holders := map[string]bool{}
	for _, m := range moves {
		for dir := filepath.Dir(m.from.Path); dir != "."; dir = filepath.Dir(dir) {
			holders[filepath.Join(m.from.Dir, dir)] = true
		}
	}
	others = slices.DeleteFunc(steps, func(step change.Change) bool {
		if step.Before.IsDir() && !step.After.IsDir() && holders[step.Abs()] {
			emptied = append(emptied, step)
			return true
		}
		return false
	})
	return others, emptied
}

// carryOut reports whether there was anything left to do.
func (m move) carryOut() (moved bool, err error) {
	err = beneath.At(m.to.Dir, m.to.Path, beneath.Writing, func(to *beneath.Dir, newName string) error {
		if now, _ := look(to, newName, -1); now.Same(m.to.After) {
			return nil
		} else if now.Exists() {
			return errChanged
		}
		return beneath.At(m.from.Dir, m.from.Path, beneath.Writing, func(from *beneath.Dir, name string) error {
			if now, _ := look(from, name, -1); !now.Same(m.from.Before) {
				return errChanged
			}
			moved = true
			return from.Move(name, to, newName)
		})
	})
	return moved && err == nil, err
}
