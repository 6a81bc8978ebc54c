package spore_test

import (
	"context"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/maintain"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/spore/sporetest"
)

// recordBench writes records with no runner, so that a test chooses every event and its time.
type recordBench struct {
	*testing.T
	*spore.Host
}

func newRecordBench(t *testing.T) recordBench { return recordBench{t, sporetest.Host(t)} }

func (b recordBench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b recordBench) equal(got, want any) {
	b.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		b.Errorf("got  %v\nwant %v", got, want)
	}
}

func (b recordBench) define(name string) *record.Record {
	_, err := b.Define(name, spore.DefineOptions{Model: "ollama/m"})
	b.must(err)
	return b.open(name)
}

func (b recordBench) open(name string) *record.Record {
	ws, err := b.Workspace(name)
	b.must(err)
	rec, err := record.Open(ws)
	b.must(err)
	b.Cleanup(rec.Close)
	return rec
}

func beginTestTurn(tx record.Tx) record.Turn {
	message := record.Message{Text: "hello", Origin: record.Person}
	message.InboxNo = tx.Append(message)
	turn := record.Turn{TurnID: fmt.Sprint("t", time.Now().UnixNano()), Model: "ollama/m"}
	tx.BeginTurn(&turn, message)
	tx.Take(turn.Run(), message.InboxNo)
	return turn
}

// turn commits turn_start, inbox_read, so many round events and, unless the reason is empty, turn_end.
func (b recordBench) turn(rec *record.Record, rounds int, reason event.StopReason) {
	if err := rec.Write(func(tx record.Tx) {
		turn := beginTestTurn(tx)
		for range rounds {
			tx.Emit(turn.Run(), event.Round{})
		}
		if reason != "" {
			tx.EndTurn(turn.TurnNo, record.Ending{StopReason: reason})
		}
	}); err != nil {
		b.Error(err)
	}
}

func (b recordBench) patience() context.Context {
	ctx, cancel := context.WithTimeout(b.Context(), time.Minute)
	b.Cleanup(cancel)
	return ctx
}

// pull returns a function that takes up to so many items, as "spore:seq:event" or "spore:ERROR_TYPE".
func (b recordBench) pull(events iter.Seq2[spore.Event, error]) func(int) string {
	next, stop := iter.Pull2(events)
	b.Cleanup(stop)
	return func(count int) string {
		var items []string
		for range count {
			e, err, more := next()
			if !more {
				break
			}
			item := fmt.Sprintf("%d:%s", e.Seq, e.Name)
			if err != nil {
				item = string(fault.From(err, fault.Internal).Type)
			}
			items = append(items, strings.TrimPrefix(e.Spore+":"+item, ":"))
		}
		return strings.Join(items, " ")
	}
}

func TestWatchChoosesEvents(t *testing.T) {
	b := newRecordBench(t)
	rec := b.define("a")
	for range 3 {
		b.turn(rec, 1, event.Answer)
	}
	b.must(rec.Write(func(tx record.Tx) { tx.Exec("DELETE FROM event WHERE seq <= 4") })) // as release 0.1.0 pruned
	ends := []string{"turn_end"}
	for _, c := range []struct {
		options spore.WatchOptions
		want    string
	}{
		{spore.WatchOptions{Events: ends}, "4:gap 8:turn_end 12:turn_end"},
		{spore.WatchOptions{Events: ends, After: 3}, "4:gap 8:turn_end 12:turn_end"},
		{spore.WatchOptions{Events: ends, After: 4}, "8:turn_end 12:turn_end"},
		{spore.WatchOptions{Events: ends, Last: new(2)}, "8:turn_end 12:turn_end"},
		{spore.WatchOptions{Last: new(2)}, "11:round 12:turn_end"},
		{spore.WatchOptions{Last: new(0)}, ""},
		{spore.WatchOptions{After: 12}, ""},
		{spore.WatchOptions{After: 13}, "NOT_FOUND"},
		{spore.WatchOptions{Last: new(-1)}, "BAD_USAGE"},
		{spore.WatchOptions{Turn: "1", Follow: true}, "4:gap"},
		{spore.WatchOptions{Turn: "2", Follow: true}, "5:turn_start 6:inbox_read 7:round 8:turn_end"},
		{spore.WatchOptions{Turn: "2", Last: new(1)}, "8:turn_end"},
		{spore.WatchOptions{Turn: "2", After: 9}, ""},
		{spore.WatchOptions{Turn: "last", Events: ends}, "12:turn_end"},
		{spore.WatchOptions{Turn: "4"}, "NOT_FOUND"},
	} {
		b.equal(b.pull(b.Watch(b.patience(), "a", c.options))(99), c.want)
	}
}

func TestWatchersMissAndRepeatNothing(t *testing.T) {
	const turns, total = 40, 40*3 + 39*40/2*20
	b := newRecordBench(t)
	names := []string{"a", "b", "c"}
	var group sync.WaitGroup
	check := func(events iter.Seq2[spore.Event, error], count int) {
		seen := map[string]int64{}
		for e, err := range events {
			if seen[e.Spore]++; err != nil || e.Seq != seen[e.Spore] {
				t.Errorf("event %d of %q is %d: %v", seen[e.Spore], e.Spore, e.Seq, err)
				return
			}
			if count--; count == 0 {
				return
			}
		}
		t.Errorf("%d events never came", count)
	}
	ctx := b.patience()
	for _, name := range names {
		rec := b.define(name)
		group.Go(func() { check(b.Watch(ctx, name, spore.WatchOptions{Follow: true}), total) })
		group.Go(func() {
			for i := range turns {
				b.turn(rec, i*20, event.Answer)
			}
		})
	}
	check(b.WatchAll(ctx, spore.WatchAllOptions{Follow: true}), total*len(names))
	group.Wait()
}

func TestWatchOutlivesARemakeAndEndsAtRemoval(t *testing.T) {
	b := newRecordBench(t)
	b.turn(b.define("a"), 0, event.Answer)
	take := b.pull(b.Watch(b.patience(), "a", spore.WatchOptions{Follow: true, Events: []string{"turn_end"}}))
	b.equal(take(1), "3:turn_end")
	_, err := maintain.Remake(b.Host, "a")
	b.must(err)
	b.turn(b.open("a"), 5, event.Answer)
	b.equal(take(2), "0:reset 8:turn_end")
	_, err = b.Remove("a", true)
	b.must(err)
	b.equal(take(2), "UNKNOWN_SPORE")
}

func TestWatchOfAnAbandonedTurnEnds(t *testing.T) {
	b := newRecordBench(t)
	b.turn(b.define("a"), 0, "")
	b.equal(b.pull(b.Watch(b.patience(), "a", spore.WatchOptions{Follow: true, Turn: "last"}))(9), "1:turn_start 2:inbox_read "+fault.Crashed)
}

func (b recordBench) defineBroken(name string) {
	_, err := b.Define(name, spore.DefineOptions{Model: "ollama/m"})
	b.must(err)
	b.must(os.WriteFile(filepath.Join(b.Config.Home, name, workspace.State), slices.Repeat([]byte("junk"), 1024), 0o600))
	b.must(os.Remove(filepath.Join(b.Config.Home, name, workspace.BellFile)))
}

func TestWatchAllFollowsSporesThatComeAndGo(t *testing.T) {
	b := newRecordBench(t)
	b.defineBroken("bad")
	old, resumed := b.define("old"), b.define("resumed")
	b.turn(old, 0, event.Answer)
	b.turn(resumed, 0, event.Answer)
	b.turn(resumed, 0, event.Answer)
	take := b.pull(b.WatchAll(b.patience(), spore.WatchAllOptions{
		Follow: true, Last: new(0), After: map[string]int64{"resumed": 3}, Events: []string{"turn_end"},
	}))
	b.equal(take(2), "bad:DATABASE_UNREADABLE resumed:6:turn_end")
	b.turn(b.define("new"), 1, event.Answer)
	b.equal(take(1), "new:4:turn_end")

	_, err := b.Remove("old", true)
	b.must(err)
	b.turn(b.define("old"), 2, event.Answer)
	b.equal(take(2), "old:0:reset old:5:turn_end")

	_, err = maintain.Remake(b.Host, "bad")
	b.must(err)
	b.turn(b.open("bad"), 0, event.Answer)
	b.equal(take(1), "bad:3:turn_end")
}
