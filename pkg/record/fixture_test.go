package record

import (
	"reflect"
	"strconv"
	"testing"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/record/workspace"
)

var answered = Ending{StopReason: event.Answer, Output: "done"}

func newRecord(t *testing.T) *Record {
	t.Helper()
	rec, err := Open(workspace.Workspace{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(rec.Close)
	return rec
}

func commit(t *testing.T, rec *Record, body func(Tx)) {
	t.Helper()
	if err := rec.Write(body); err != nil {
		t.Fatal(err)
	}
}

// begin sends a message, and opens a turn that takes it.
func begin(tx Tx, m Message) Turn {
	m.InboxNo = tx.Append(m)
	turn := Turn{TurnID: "turn-" + strconv.FormatInt(m.InboxNo, 10), Confinement: "full"}
	tx.BeginTurn(&turn, m)
	tx.Take(turn.Run(), m.InboxNo)
	return tx.Turn(turn.TurnNo)
}

var hello = Message{Text: "hello", Origin: Person}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func count(tx Tx, table string) (rows int) {
	tx.Row("SELECT count(*) FROM " + table).Scan(&rows)
	return rows
}
