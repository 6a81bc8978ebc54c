package changes

import (
	"slices"
	"testing"

	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// withTurns runs body on a record in which turns 1, 2, 4 and 5 each have a pending change.
func withTurns(t *testing.T, body func(tx record.Tx, picks func(action Action, turnNo int64, want ...int64))) {
	t.Helper()
	rec, err := record.Open(workspace.Workspace{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer rec.Close()
	err = rec.Write(func(tx record.Tx) {
		for _, turnNo := range []int64{1, 2, 4, 5} {
			added := change.Change{Dir: "/project", Path: "file", Kind: change.Added, After: change.State{Mode: 0o100644, Size: turnNo}}
			tx.AddChange(record.Run{TurnNo: turnNo}, 1, added, record.Pending)
		}
		body(tx, func(action Action, turnNo int64, want ...int64) {
			t.Helper()
			if got := Pick(tx, "", action, turnNo); !slices.Equal(got, want) {
				t.Errorf("%s of turn %d picks %v, want %v", action, turnNo, got, want)
			}
		})
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestUndoReadsNoTurnBeforeTheOneThatItTakes(t *testing.T) {
	withTurns(t, func(tx record.Tx, picks func(Action, int64, ...int64)) {
		tx.Exec("UPDATE change SET new = 'not JSON, so reading it fails' WHERE turnNo < 4")
		picks(Undo, 0, 5)
		tx.SettleChanges([]int64{5}, record.Undone)
		picks(Undo, 0, 4)
	})
}

func TestTurnsThatAreSettledTogetherAreRedoneLastFirst(t *testing.T) {
	withTurns(t, func(tx record.Tx, picks func(Action, int64, ...int64)) {
		picks(Reject, 0, 1, 2, 4, 5)
		picks(Reject, 2, 2)
		picks(Reject, 3)
		picks(Undo, 3)
		tx.SettleChanges([]int64{5, 4, 2, 1}, record.Undone)
		for _, next := range []int64{1, 2, 4, 5} {
			picks(Redo, 0, next)
			tx.SettleChanges([]int64{next}, record.Accepted)
		}
		picks(Redo, 0)
	})
}
