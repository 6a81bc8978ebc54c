package changes

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/spore/spore/pkg/base/filelock"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/inspect/repository"
	"github.com/spore/spore/pkg/inspect/snapshot"
	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/record"
)

// maxNamed is how many paths of one kind an event names.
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
	// Turn picks the turn. If it is zero, undo picks the latest turn that is not undone, and redo the one last undone. Accept
	// and reject pick all pending turns.
	Turn int64
	// Force includes the changes that would be left as Forcible, such as those that may be the user's own. A conflict is still
	// left alone.
	Force bool
}

// Settled is what an action did.
type Settled struct {
	Action Action  `json:"action"`
	Turns  []int64 `json:"turns"`
	// Done is what was just done to the files. For accept, it is what was kept. It is summarised as by Review.
	Done []change.Change `json:"done"`
	Left []snapshot.Left `json:"left"`
	// Unfinished means that the operating system refused some steps. Running the same action again finishes them.
	Unfinished bool `json:"unfinished,omitempty"`
}

// Advice tells the user of a spore what to do about the paths that were left.
func (s Settled) Advice(name string) (lines []string) {
	if s.Action != Redo && slices.ContainsFunc(s.Left, func(left snapshot.Left) bool { return left.Conflict }) {
		lines = append(lines, fmt.Sprintf("spore diff %s --turn %d --old PATH prints a file as it was before that turn", name, s.Turns[0]))
		if len(s.Turns) > 1 {
			lines[0] += fmt.Sprintf("; the other turns are %v", s.Turns[1:])
		}
		if !s.Unfinished {
			lines = append(lines, fmt.Sprintf("spore undo %s --turn %d tries again; without --turn, it undoes an earlier turn", name, s.Turns[len(s.Turns)-1]))
		}
	}
	if s.Unfinished {
		lines = append(lines, fmt.Sprintf("the %s is not finished; fix the cause, and run it again", s.Action))
	}
	return lines
}

// Pick returns the turns that an action applies to, oldest first.
func Pick(tx record.Tx, store snapshot.Store, action Action, turnNo int64) (turns []int64) {
	changesSomething := func(turnNo int64) bool {
		stories, others := repository.Describe(store, tx.Changes([]int64{turnNo}, 0))
		return len(others) > 0 || slices.ContainsFunc(stories, func(s repository.Story) bool { return len(s.Events)+len(s.Settings) > 0 })
	}
	if (action == Accept || action == Reject) && tx.PendingDirs() == nil {
		return nil // without reading every change on record
	}
	var latest int64
	for turn := range tx.ChangedTurns(cmp.Or(turnNo, math.MaxInt64)) {
		if turnNo != 0 && turn.TurnNo != turnNo {
			break
		}
		switch {
		case action == Accept || action == Reject:
			if turn.State == record.Pending {
				turns = append(turns, turn.TurnNo)
			}
		case turnNo != 0, action == Undo && turn.State != record.Undone && changesSomething(turn.TurnNo):
			return []int64{turn.TurnNo}
		case action == Redo && turn.State == record.Undone && turn.SettledNo > latest && changesSomething(turn.TurnNo):
			turns, latest = []int64{turn.TurnNo}, turn.SettledNo
		}
	}
	if action != Redo && !slices.ContainsFunc(turns, changesSomething) {
		return nil
	}
	slices.Reverse(turns)
	return turns
}

// Settle undoes, redoes, accepts or rejects changes. If it fails partway, the turns keep their state, so the next try finishes
// the job.
func Settle(rec *record.Record, action Action, options Options) (Settled, error) {
	result, store := Settled{Action: action}, StoreOf(rec.Workspace)
	if dir, err := os.Open(string(store)); err == nil { // two at once would share their drafts
		defer dir.Close()
		if err := filelock.Whole().Wait(dir); err != nil {
			return result, err
		}
	}
	var changes []change.Change
	var wasUndone bool
	err := rec.Read(func(tx record.Tx) {
		result.Turns = Pick(tx, store, action, options.Turn)
		changes = tx.Changes(result.Turns, 0)
		for turn := range tx.ChangedTurns(options.Turn) {
			wasUndone = turn.State == record.Undone
			break
		}
	})
	if err != nil {
		return result, err
	}
	if len(changes) == 0 {
		return result, fault.New(fault.NothingToDo, "%s has no changes to %s", rec.Workspace.Name, action).
			Hint("spore sql %s 'select * from changes' lists those on record", rec.Workspace.Name)
	}
	state, order, changes := record.Accepted, slices.Clone(result.Turns), change.Net(changes)
	if action == Undo || action == Reject {
		state, changes = record.Undone, change.Reverse(changes)
		slices.Reverse(order)
	}
	job := settling{rec: rec, store: store, turns: result.Turns, back: state == record.Undone, force: options.Force}
	job.warned = options.Turn != 0 && wasUndone == job.back
	if action != Accept {
		if changes, result.Left, err = job.apply(changes); err != nil {
			return result, err
		}
	}
	describe := repository.DescribeMade
	if action == Accept {
		describe = repository.Describe
	}
	result.Done = newFolders().list(describe(store, changes))
	result.Unfinished = slices.ContainsFunc(result.Left, func(left snapshot.Left) bool { return left.Failed })
	sum := Sum(result.Done)
	said := event.Settled{Action: string(action), Turns: result.Turns, Files: sum.Added + sum.Modified + sum.Deleted, Folders: sum.Folders, Left: len(result.Left)}
	for _, left := range result.Left[:min(len(result.Left), maxNamed)] {
		said.LeftPaths = append(said.LeftPaths, left.Path)
	}
	return result, rec.WriteSynced(func(tx record.Tx) {
		for _, path := range job.reached {
			tx.SetPathState(result.Turns, path)
		}
		if !result.Unfinished {
			tx.SettleChanges(order, state)
		}
		tx.Emit(tx.LastTurn().Run(), said)
	})
}
