package changes

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/inspect/snapshot"
	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/record"
)

// NothingToDo is the type of the error for an action that no recorded change calls for.
const NothingToDo fault.Type = "NOTHING_TO_DO"

// maxNamed is how many of the paths that were left alone an event names.
const maxNamed = 20

// Action is something that is done about a turn's changes.
type Action string

// The actions.
const (
	Undo   Action = "undo"
	Redo   Action = "redo"
	Accept Action = "accept"
	Reject Action = "reject"
)

// Options adjust an action.
type Options struct {
	// Turn picks the turn. With zero, undo takes the latest that stands, redo the one last undone, and the others all that are pending.
	Turn int64
	// Force includes the changes that are in doubt. A file that has changed since is still left alone.
	Force bool
}

// Settled is what an action did.
type Settled struct {
	Action Action  `json:"action"`
	Turns  []int64 `json:"turns"`
	// Done is what was done to the files just now or, for accept, what has been kept.
	Done []change.Change `json:"done"`
	Left []snapshot.Left `json:"left"`
}

// Pick returns the turns that an action applies to, oldest first.
func Pick(tx record.Tx, action Action, turnNo int64) (turns []int64) {
	var latest int64
	for turn := range tx.ChangedTurns(cmp.Or(turnNo, math.MaxInt64)) {
		switch {
		case turnNo != 0 && turn.TurnNo != turnNo:
			return turns
		case action == Accept || action == Reject:
			if turn.State == record.Pending {
				turns = append(turns, turn.TurnNo)
			}
		case turnNo != 0, action == Undo && turn.State != record.Undone && !changesNothing(tx, turn.TurnNo):
			return []int64{turn.TurnNo}
		case action == Redo && turn.State == record.Undone && turn.SettledNo > latest:
			turns, latest = []int64{turn.TurnNo}, turn.SettledNo
		}
	}
	slices.Reverse(turns)
	return turns
}

func changesNothing(tx record.Tx, turnNo int64) bool {
	return len(change.Net(tx.Changes([]int64{turnNo}, 0))) == 0
}

// Settle carries out an action, under the locks of the directories that it touches.
func Settle(ctx context.Context, rec *record.Record, stateDir string, action Action, options Options) (Settled, error) {
	result := Settled{Action: action}
	var changes []change.Change
	err := rec.Read(func(tx record.Tx) {
		result.Turns = Pick(tx, action, options.Turn)
		changes = tx.Changes(result.Turns, 0)
	})
	if err != nil {
		return result, err
	}
	if len(changes) == 0 {
		return result, fault.New(NothingToDo, "%s has no changes to %s", rec.Workspace.Name, action).
			Hint("spore sql %s 'select * from changes' lists those on record", rec.Workspace.Name)
	}
	state, turns := record.Accepted, slices.Clone(result.Turns)
	if action == Undo || action == Reject {
		state, changes = record.Undone, change.Reverse(changes)
		slices.Reverse(turns)
	}
	if action == Accept {
		result.Done = change.Net(changes)
	} else if result.Done, result.Left, err = apply(ctx, StoreOf(rec.Workspace), stateDir, changes, options.Force); err != nil {
		return result, err
	}
	count := Count(result.Done)
	said := event.Settled{Action: string(action), Turns: result.Turns, Files: count.Added + count.Modified + count.Deleted, Left: len(result.Left)}
	for _, left := range result.Left[:min(len(result.Left), maxNamed)] {
		said.LeftPaths = append(said.LeftPaths, left.Path)
	}
	return result, rec.Write(func(tx record.Tx) {
		tx.SettleChanges(turns, state)
		tx.Emit(tx.LastTurn().Run(), said)
	})
}

func apply(ctx context.Context, store snapshot.Store, stateDir string, changes []change.Change, force bool) ([]change.Change, []snapshot.Left, error) {
	var roots []string
	for _, c := range changes {
		if !slices.Contains(roots, c.Dir) {
			roots = append(roots, c.Dir)
		}
	}
	slices.Sort(roots)
	for _, root := range roots {
		dir, err := beneath.Open(root, beneath.Reading)
		if err != nil {
			return nil, nil, fault.New(fault.NotFound, "nothing was changed: %w", err).Hint("put the directory back where it was")
		}
		dir.Close()
		held, err := acquire(ctx, stateDir, root)
		if err != nil {
			return nil, nil, err
		}
		defer held.release()
	}
	return snapshot.Apply(store, changes, force)
}
