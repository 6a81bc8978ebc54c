package tui

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/spore"
)

const (
	pageLines = 100
	// backlog is how many past events are read, for the running turn's reply, its sub-agents and recent changes.
	backlog = 1000
	// recheck is how often to look for changes that cause no event, such as a runner that died or a definition that was
	// fixed.
	recheck = time.Second
)

// feed follows one spore. It sends the screen updates in which the transcript and the events are consistent.
type feed struct {
	host   *spore.Host
	name   string
	ctx    context.Context
	stop   context.CancelFunc
	pokes  chan struct{}
	events chan event.Event
	// err is why events was closed.
	err error
	// entryNo is the last line read, and seq the last event. horizon is the latest event at the time when the latest page
	// was read.
	entryNo, seq, horizon int64
}

// feedUpdate is a message from a feed. Its state is nil if it has only streamed text.
type feedUpdate struct {
	from   *feed
	page   spore.Page
	events []event.Event
	state  *state
	// replaced means that the record was replaced by a new one.
	replaced bool
	err      error
}

// state is a spore's current state.
type state struct {
	spore.Details
	approvals []spore.Approval
	// effort is empty for a model that has no levels.
	effort string
}

func readState(host *spore.Host, name string) (now state, err error) {
	now.effort, _ = lookup.Efforts(host.Config, name)
	if now.Details, err = host.Show(name); err == nil && now.State == spore.StateRunning {
		now.approvals, err = host.Pending(name)
	}
	return now, err
}

func newFeed(ctx context.Context, host *spore.Host, name string, first spore.Page) *feed {
	f := &feed{host: host, name: name, pokes: make(chan struct{}, 1), events: make(chan event.Event, backlog), seq: max(first.LastSeq-backlog, 0)}
	f.ctx, f.stop = context.WithCancel(ctx)
	if ws, err := host.Workspace(name); err == nil {
		context.AfterFunc(f.ctx, ws.Attend())
	}
	f.advance(first)
	return f
}

func (f *feed) advance(page spore.Page) {
	if f.horizon = page.LastSeq; len(page.Lines) > 0 {
		f.entryNo = page.Lines[len(page.Lines)-1].EntryNo
	}
}

// refresh asks the feed to read the state again.
func (f *feed) refresh() {
	select {
	case f.pokes <- struct{}{}:
	default:
	}
}

// follow returns two commands that last as long as the feed. One receives events, and the other posts updates.
func (f *feed) follow(post func(tea.Msg)) tea.Cmd {
	after := f.seq
	return tea.Batch(func() tea.Msg {
		defer close(f.events)
		for e, err := range f.host.Watch(f.ctx, f.name, spore.WatchOptions{After: after, Follow: true}) {
			if f.err = err; err != nil {
				break
			}
			select {
			case f.events <- e:
			case <-f.ctx.Done():
			}
		}
		return nil
	}, func() tea.Msg {
		defer f.stop()
		var again <-chan time.Time
		for f.refresh(); ; {
			n := f.next(again)
			if post(n); n.err != nil || n.replaced || f.ctx.Err() != nil {
				return nil
			}
			if n.state != nil {
				if again = nil; n.state.State == spore.StateRunning || n.state.NeedsApproval() || len(obstacles(n.state.Details)) > 0 {
					again = time.After(recheck)
				}
			}
			time.Sleep(time.Second / framesPerSecond) // so that a burst of events makes one update
		}
	})
}

// retry checks, after a delay, whether a feed that failed could start again.
func (f *feed) retry() tea.Cmd {
	return tea.Tick(recheck, func(time.Time) tea.Msg {
		_, err := f.host.PageBefore(f.name, 0, 1)
		return feedUpdate{from: f, replaced: err == nil, err: err}
	})
}

func (f *feed) next(again <-chan time.Time) feedUpdate {
	n := feedUpdate{from: f}
	stale := true
	select {
	case e, open := <-f.events:
		stale = f.take(&n, e, open)
	case <-f.pokes:
	case <-again:
	}
	for range len(f.events) {
		stale = f.take(&n, <-f.events, true) || stale
	}
	if !stale || n.err != nil || n.replaced {
		return n
	}
	if n.page, n.err = f.host.PageAfter(f.name, f.entryNo); n.err != nil {
		return n
	}
	for f.advance(n.page); f.seq < f.horizon && n.err == nil && !n.replaced && f.ctx.Err() == nil; {
		e, open := <-f.events
		f.take(&n, e, open)
	}
	if n.err == nil {
		n.state = new(state)
		*n.state, n.err = readState(f.host, f.name)
	}
	return n
}

// take adds a received event to the update, and reports whether the transcript or the state may have changed.
func (f *feed) take(n *feedUpdate, e event.Event, open bool) bool {
	if !open {
		n.err = f.err
		return false
	}
	f.seq, n.events = e.Seq, append(n.events, e)
	n.replaced = n.replaced || e.Name == event.Reset{}.EventName()
	return e.Name != event.Stream{}.EventName() && e.Name != event.ToolOutput{}.EventName()
}

// anySporeEvent is an event of any spore that may be worth announcing.
type anySporeEvent event.Event

func listenToAll(ctx context.Context, host *spore.Host, post func(tea.Msg)) tea.Cmd {
	return func() tea.Msg {
		names := []string{event.TurnEnd{}.EventName(), event.ApprovalAsked{}.EventName()}
		for e, err := range host.WatchAll(ctx, spore.WatchAllOptions{Last: new(0), Follow: true, Events: names}) {
			if err == nil {
				post(anySporeEvent(e))
			} else if e.Spore == "" && ctx.Err() == nil {
				return outcome{err: err}
			}
		}
		return nil
	}
}

// announcement returns the text that announces the event, or "" if it needs none.
func (h anySporeEvent) announcement() string {
	end, ended := event.As[event.TurnEnd](event.Event(h))
	switch reason := end.StopReason; {
	case h.Name == event.ApprovalAsked{}.EventName():
		return "needs approval"
	case !ended || reason == event.Quiet || reason == event.Cancelled:
		return ""
	case reason == event.Question:
		return "asks a question"
	case reason == event.Answer || reason.IsSoft():
		return "answered"
	default:
		return "ended with " + string(reason)
	}
}
