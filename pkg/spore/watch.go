package spore

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"math"
	"os"
	"slices"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

const eventPage = 256

// WatchOptions choose events. The zero value chooses every event that is in the record now.
type WatchOptions struct {
	// After skips the events up to this Seq.
	After int64
	// Last, if set, begins with only this many of the chosen events that are already recorded.
	Last *int
	// Follow keeps waiting for new events.
	Follow bool
	// CaughtUp, if set, is called whenever the watch has given every event so far. That is the time to flush a buffer.
	CaughtUp func()
	// Events keeps only the events with these names. An event.Gap or event.Reset always passes.
	Events []string
	// Turn keeps only one turn, named by its number, its id or "last". The watch ends with the turn.
	Turn string
}

// LastSeq is the number of a spore's latest event, or zero.
func (h *Host) LastSeq(name string) (int64, error) {
	ws, err := h.Workspace(name)
	if err != nil {
		return 0, err
	}
	summary, err := record.Summarize(ws)
	return summary.LastSeq, err
}

// Watch ranges over a spore's events in order, and gives each once. An error, including that of ctx, ends the sequence. If the
// spore is remade, Watch gives an event.Reset and continues. If the spore is removed, Watch fails.
func (h *Host) Watch(ctx context.Context, name string, options WatchOptions) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		ws, err := h.Workspace(name)
		place := &cursor{ws: ws, options: options}
		for replaced := true; replaced && err == nil; {
			replaced, err = place.follow(ctx, func(e Event) bool { return yield(e, nil) })
		}
		if err != nil && !errors.Is(err, errEnough) {
			yield(Event{}, err)
		}
	}
}

// errEnough means that the caller has left the loop.
var errEnough = errors.New("enough")

// cursor is a reader's place in one spore's events.
type cursor struct {
	ws      workspace.Workspace
	options WatchOptions
	placed  bool
	seq     int64
	// turnNo and turnID identify the latest turn seen. They show whether the record has been replaced by another.
	turnNo int64
	turnID string
	// only is the turn of options.Turn, as last read.
	only Turn
}

// follow reads events until the watch is over, or until the record's file is replaced.
func (c *cursor) follow(ctx context.Context, emit func(Event) bool) (replaced bool, err error) {
	// Before the open, so that a replacement in between is noticed.
	opened, err := c.statRecord()
	if err != nil {
		return false, err
	}
	rec, err := record.Open(c.ws)
	if err != nil {
		return false, err
	}
	defer rec.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if c.options.Follow && c.options.Turn != "" {
		awaitTurnStart(ctx, rec)
	}
	var runnerLives context.Context
	for abandoned := false; ; {
		stamp := rec.Bell.Stamp()
		if err := c.drain(ctx, rec, emit); err != nil || !c.options.Follow || c.only.LastSeq != 0 {
			return false, err
		}
		if c.options.CaughtUp != nil {
			c.options.CaughtUp()
		}
		if now, err := c.statRecord(); err != nil || !os.SameFile(opened, now) {
			return true, err
		}
		if abandoned {
			return false, fault.New(fault.Crashed, "the runner of turn %d died before it recorded an end", c.only.TurnNo).
				Hint("the next spore send %s closes the turn", c.ws.Name)
		}
		waiting := ctx
		if c.only.Open() {
			if _, held := c.ws.Holder(); !held {
				abandoned = true // unless one more read finds the turn's end
				continue
			}
			if runnerLives == nil || runnerLives.Err() != nil {
				runnerLives = c.ws.WhileHeld(ctx)
			}
			waiting = runnerLives
		}
		if err := rec.Bell.Wait(waiting, stamp); err != nil && waiting.Err() == nil {
			return false, err
		}
	}
}

// awaitTurnStart waits for a runner that has not started its turn yet. Just after a send, "last" then means that message's turn
// and not the one before.
func awaitTurnStart(ctx context.Context, rec *record.Record) {
	for ctx.Err() == nil {
		stamp := rec.Bell.Stamp()
		summary, err := rec.Summarize()
		if _, held := rec.Workspace.Holder(); err != nil || !held || summary.Last.Open() || summary.Waiting == 0 {
			return
		}
		runnerLives := rec.Workspace.WhileHeld(ctx)
		if rec.Bell.Wait(runnerLives, stamp) != nil && runnerLives.Err() == nil {
			return
		}
	}
}

func (c *cursor) statRecord() (os.FileInfo, error) {
	info, err := os.Stat(c.ws.Path(workspace.State))
	if errors.Is(err, os.ErrNotExist) {
		return nil, fault.New(fault.UnknownSpore, "%s was removed", c.ws.Name)
	}
	return info, err
}

// drain emits every committed event. No transaction is open while the caller handles an event.
func (c *cursor) drain(ctx context.Context, rec *record.Record, emit func(Event) bool) error {
	for more := true; more; {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		var events []Event
		next := *c
		if err := rec.Read(func(tx record.Tx) { events, more = next.page(tx) }); err != nil {
			return err
		}
		*c = next
		for _, e := range events {
			if !emit(e) {
				return errEnough
			}
		}
	}
	return nil
}

func (c *cursor) page(tx record.Tx) (chosen []Event, more bool) {
	if !c.placed {
		c.place(tx)
	} else if end, sameTurn := tx.LastSeq(), tx.Turn(c.turnNo).TurnID == c.turnID; end < c.seq || !sameTurn {
		if c.only.TurnNo != 0 {
			tx.Fail(fault.New(fault.NotFound, "the record of %s was replaced during turn %d", c.ws.Name, c.only.TurnNo))
		}
		c.seq = 0
		chosen = append(chosen, notice(tx, 0, event.Reset{}))
	}
	last := tx.LastTurn()
	c.turnNo, c.turnID = last.TurnNo, last.TurnID
	end := int64(math.MaxInt64)
	if c.only.Open() {
		c.only = tx.Turn(c.only.TurnNo)
	}
	if c.only.LastSeq != 0 {
		end = c.only.LastSeq
	}
	events := tx.Events(c.seq, eventPage)
	for _, e := range events {
		if pruned := min(e.Seq-1, end); pruned > c.seq && c.misses(tx) {
			chosen = append(chosen, notice(tx, pruned, event.Gap{From: c.seq + 1, To: pruned}))
		}
		if c.seq = e.Seq; e.Seq > end {
			return chosen, false
		}
		if len(c.options.Events) == 0 || slices.Contains(c.options.Events, e.Name) {
			chosen = append(chosen, e)
		}
	}
	return chosen, len(events) == eventPage
}

// misses reports whether a gap after the cursor may have held events that the reader wants. Only streamed text, tool output and
// heartbeats are pruned. The exception is the start of a record, from which release 0.1.0 pruned whole turns.
func (c *cursor) misses(tx record.Tx) bool {
	names := c.options.Events
	pruned := []string{event.Stream{}.EventName(), event.ToolOutput{}.EventName(), event.Heartbeat{}.EventName()}
	return len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return slices.Contains(pruned, name) }) || c.seq < tx.Events(0, 1)[0].Seq
}

// place moves the cursor to where the options say to begin.
func (c *cursor) place(tx record.Tx) {
	c.placed, c.seq = true, c.options.After
	end := tx.LastSeq()
	checkAfter(tx, c.ws, c.seq)
	if c.options.Last != nil && *c.options.Last < 0 {
		tx.Fail(fault.New(fault.Usage, "a count of events cannot be negative"))
	}
	if c.options.Turn != "" {
		c.only = findTurn(tx, c.ws, c.options.Turn)
		if c.seq = max(c.seq, c.only.FirstSeq-1); c.only.LastSeq != 0 {
			end = c.only.LastSeq
		}
	}
	if c.options.Last != nil {
		c.seq = max(c.seq, tx.SeqBeforeLast(*c.options.Last, end, c.options.Events))
	}
}

// checkAfter fails the transaction if the record has no event seq to resume from.
func checkAfter(tx record.Tx, ws workspace.Workspace, seq int64) {
	if seq < 0 {
		tx.Fail(fault.New(fault.Usage, "a sequence number cannot be negative"))
	} else if end := tx.LastSeq(); seq > end {
		tx.Fail(fault.New(fault.NotFound, "%s has no event %d: its last is %d", ws.Name, seq, end).
			Hint("if the spore was remade or restored, start again from 0"))
	}
}

// findTurn fails the transaction if there is no such turn.
func findTurn(tx record.Tx, ws workspace.Workspace, which string) Turn {
	turn := tx.FindTurn(which)
	if turn.TurnNo == 0 {
		tx.Fail(fault.New(fault.NotFound, "%s has no turn %.80q", ws.Name, which).
			Hint("its latest turn is %d; name a turn by its number, its id or last", tx.LastTurn().TurnNo))
	}
	return turn
}

// notice makes an event that the reader adds itself, such as a Gap.
func notice(tx record.Tx, seq int64, payload event.Payload) Event {
	body, _ := json.Marshal(payload)
	return Event{V: event.Version, Seq: seq, At: tx.Now, Name: payload.EventName(), Payload: body}
}
