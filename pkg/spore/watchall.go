package spore

import (
	"context"
	"errors"
	"iter"
	"os"
	"time"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/bell"
	"github.com/spore/spore/pkg/record/workspace"
)

// restFactor limits a watch of many spores to a tenth of its time for finding out which spore has changed.
const restFactor = 9

// WatchAllOptions choose the events of every spore. Last, Follow and Events are as in WatchOptions.
type WatchAllOptions struct {
	// After holds, by name, the last Seq that the caller has seen. Last does not apply to those spores.
	After  map[string]int64
	Last   *int
	Follow bool
	Events []string
	// OneOffs adds the workspaces of `spore run`.
	OneOffs bool
}

// WatchAll ranges over the events of every spore, with Spore set. Each spore's events come in order, and each comes once. A
// spore that is made later is read from its first event. Only one record is open at a time.
//
// If an error comes with an event whose Spore is set, it concerns only that spore, and the watch continues. Any other error
// ends the sequence.
func (h *Host) WatchAll(ctx context.Context, options WatchAllOptions) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		all := &allWatch{host: h, options: options, yield: yield}
		if err := all.watch(ctx); err != nil && !errors.Is(err, errEnough) {
			yield(Event{}, err)
		}
	}
}

// allWatch is a reader's place in the events of all spores.
type allWatch struct {
	host    *Host
	options WatchAllOptions
	yield   func(Event, error) bool
	// cursors has a cursor for each workspace directory. It is nil before the first pass.
	cursors map[string]*sporeCursor
}

type sporeCursor struct {
	cursor
	// read is whether the record has been read since the bell file had this stamp.
	read  bool
	stamp bell.Stamp
	// failing keeps a broken spore from being reported again at every notification.
	failing bool
}

func (c *allWatch) watch(ctx context.Context) error {
	if !c.options.Follow {
		_, err := c.pass(ctx)
		return err
	}
	if err := os.MkdirAll(c.host.Config.Home, 0o700); err != nil {
		return err
	}
	home, err := bell.Open(workspace.HomeBell(c.host.Config.Home))
	if err != nil {
		return err
	}
	defer home.Close()
	for {
		stamp := home.Stamp()
		looked, err := c.pass(ctx)
		if err != nil {
			return err
		}
		select {
		case <-time.After(min(restFactor*looked, time.Second)):
		case <-ctx.Done():
		}
		if err := home.Wait(ctx, stamp); err != nil {
			return err
		}
	}
}

// pass reads each spore that has changed, and returns how long it took to find them.
func (c *allWatch) pass(ctx context.Context) (looked time.Duration, err error) {
	began := time.Now()
	changed, err := c.look()
	if looked = time.Since(began); err != nil {
		return looked, err
	}
	for _, m := range changed {
		err := m.catchUp(ctx, func(e Event) bool {
			e.Spore = m.ws.Name
			return c.yield(e, nil)
		})
		if errors.Is(err, errEnough) || ctx.Err() != nil {
			return looked, errors.Join(err, ctx.Err())
		}
		if err != nil {
			if _, gone := m.statRecord(); !m.failing && !fault.Is(gone, fault.UnknownSpore) && !c.yield(Event{Spore: m.ws.Name}, err) {
				return looked, errEnough
			}
		}
		m.failing = err != nil
	}
	return looked, nil
}

func (c *allWatch) look() (changed []*sporeCursor, err error) {
	spaces, err := lookup.All(c.host.Config, c.options.OneOffs)
	if err != nil {
		return nil, err
	}
	members := make(map[string]*sporeCursor, len(spaces))
	for _, ws := range spaces {
		m := c.cursors[ws.Dir]
		if m == nil {
			m = c.join(ws)
		}
		if stamp := bell.StampAt(ws.Path(workspace.BellFile)); !m.read || stamp != m.stamp {
			m.read, m.stamp = true, stamp
			changed = append(changed, m)
		}
		members[ws.Dir] = m
	}
	c.cursors = members
	return changed, nil
}

func (c *allWatch) join(ws workspace.Workspace) *sporeCursor {
	m := &sporeCursor{cursor: cursor{ws: ws, options: WatchOptions{Events: c.options.Events}}}
	if c.cursors != nil {
		return m
	}
	if after, known := c.options.After[ws.Name]; known {
		m.placed, m.seq = true, after
		return m
	}
	m.options.Last = c.options.Last
	if last := c.options.Last; last != nil && *last == 0 {
		// Place the cursor from the spore's summary, which usually avoids opening its database.
		m.stamp = bell.StampAt(ws.Path(workspace.BellFile))
		if summary, err := record.Summarize(ws); err == nil {
			m.read, m.placed, m.seq, m.turnNo, m.turnID = true, true, summary.LastSeq, summary.Last.TurnNo, summary.Last.TurnID
		}
	}
	return m
}

func (m *sporeCursor) catchUp(ctx context.Context, emit func(Event) bool) error {
	rec, err := record.Open(m.ws)
	if err == nil {
		defer rec.Close()
		err = m.drain(ctx, rec, emit)
	}
	// Once a broken spore is fixed, all its events are new to this reader, so Last must not skip them.
	m.options.Last = nil
	return err
}
