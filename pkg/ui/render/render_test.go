package render

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/event/eventtext"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

func eventOf(payload event.Payload) event.Event {
	body, _ := json.Marshal(payload)
	return event.Event{RunID: "t", TurnID: "t", Name: payload.EventName(), Payload: body}
}

func printed(options Options, events ...event.Event) string {
	var out strings.Builder
	printer := NewPrinter(&out, options)
	for _, e := range events {
		printer.Print(e)
	}
	printer.Finish()
	return out.String()
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPrinter(t *testing.T) {
	turn := []event.Event{
		eventOf(event.TurnStart{TurnNo: 1, Model: "a/b", Confinement: "contained"}),
		eventOf(event.Stream{Kind: message.ThinkingDelta, Text: "hm"}),
		eventOf(event.Stream{Kind: message.MessageDelta, Text: "Let me"}),
		eventOf(event.Stream{Kind: message.MessageDelta, Text: " look\x1b[2J"}),
		eventOf(event.ToolStart{Name: "exec", Title: "ls\n\x1b]0;title\a-l"}),
		eventOf(event.ToolEnd{Name: "exec", Outcome: protocol.Exited, Error: "exit 2"}),
		eventOf(event.Stream{Kind: message.MessageDelta, Text: "One"}),
		eventOf(event.Round{Index: 3}),
		eventOf(event.Stream{Kind: message.MessageDelta, Text: "Two\n"}),
		eventOf(event.TurnEnd{TurnNo: 1, StopReason: event.Answer, Rounds: 3, TreeUSD: 0.5}),
	}
	calls := "· exec ls -l\n· exec failed: exit 2\n"
	expect(t, printed(Options{}, turn...), calls)
	expect(t, printed(Options{Stream: true}, turn...), "hm\nLet me look\n"+calls+"One\nTwo\n")
	expect(t, printed(Options{Verbose: true}, turn...), "· turn 1 starts on a/b\n"+calls+"· round 3\n· turn 1 ended: answer, 3 rounds, about $0.50\n")
	expect(t, printed(Options{Stream: true, Colour: true}, turn[1:3]...), "\x1b[2mhm\x1b[0m\nLet me\n")
	expect(t, printed(Options{}, eventOf(event.ToolBlock{Name: "edit", Reason: "no"}),
		eventOf(event.ToolEnd{Name: "edit", Outcome: protocol.Refused, Error: "no"})), "· edit refused: no\n")
	expect(t, printed(Options{}, eventOf(event.TurnStart{TurnNo: 2, Confinement: "unsafe"})), "· turn 2 runs with no confinement (--unsafe)\n")
}

func TestStreamsOfSporesNeverShareALine(t *testing.T) {
	say := func(spore, text string) event.Event {
		e := eventOf(event.Stream{Kind: message.MessageDelta, Text: text})
		e.Spore, e.RunID, e.TurnID = spore, spore, spore
		return e
	}
	expect(t, printed(Options{Stream: true}, say("a", "1"), say("a", "2\n3"), say("b", "4")), "a 12\na 3\nb 4\n")
}

func TestUnknownEventIsShownRaw(t *testing.T) {
	expect(t, eventtext.Line(event.Event{Name: "later", Payload: []byte(`{"a":1}`)}), `later {"a":1}`)
}

func TestTableAlignsWhatATerminalShows(t *testing.T) {
	table := Table{Header: []string{"A", ">N", "C"}, Width: 30}
	table.Add("日本", "1", "x\ty\x1b[31m")
	table.Add("e\u0301", "10", strings.Repeat("z", 40))
	var out strings.Builder
	if err := table.Print(&out); err != nil {
		t.Fatal(err)
	}
	expect(t, out.String(), "A      N  C\n日本   1  x y\ne\u0301     10  "+strings.Repeat("z", 19)+"…\n")
}
