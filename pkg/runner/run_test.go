package runner

import (
	"testing"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// testRun is a turn's run that is on record, has taken one message, and has started nothing.
func testRun(t *testing.T) *run {
	t.Helper()
	ws := workspace.Workspace{Name: "a", Dir: t.TempDir()}
	rec, err := record.Open(ws)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(rec.Close)
	turn := &turn{ws: ws, rec: rec, config: &config.Config{StateDir: t.TempDir()}, row: record.Turn{TurnID: newID(), Confinement: "contained"}}
	write(t, rec, func(tx record.Tx) {
		first := record.Message{Text: "go", Origin: record.Person}
		first.InboxNo = tx.Append(first)
		tx.BeginTurn(&turn.row, first)
		tx.Take(turn.row.Run(), first.InboxNo)
	})
	r := newRun(turn, nil, turn.row.Run(), &definition.Definition{Model: "own", Limits: testLimits()}, ws.Dir)
	t.Cleanup(r.cancel)
	turn.root, r.talk = r, &conversation{run: r}
	return r
}

func write(t *testing.T, rec *record.Record, body func(record.Tx)) {
	t.Helper()
	if err := rec.Write(body); err != nil {
		t.Fatal(err)
	}
}

func say(t *testing.T, r *run, messages ...message.Message) {
	t.Helper()
	write(t, r.turn.rec, func(tx record.Tx) {
		for _, m := range messages {
			r.talk.say(tx, record.MessageEntry, m)
		}
	})
}

func asks(ids ...string) message.Message {
	m := message.Message{Role: message.Assistant}
	for _, id := range ids {
		m.Calls = append(m.Calls, message.Call{ID: id, Name: "exec", Args: "{}"})
	}
	return m
}

func answers(id, text string) message.Message {
	return message.Message{Role: message.ToolRole, CallID: id, Text: text}
}
