package spore

import (
	"cmp"
	"context"
	"strconv"
	"syscall"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/launch"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

func notRunning(ws workspace.Workspace) error {
	return fault.New(fault.NotRunning, "%s is not running a turn", ws.Name)
}

// Stop cancels the running turn and withdraws the waiting messages. It returns once the stop is recorded. A runner that is
// suspended or stuck is killed.
func (h *Host) Stop(ctx context.Context, name string) (Turn, error) {
	if h.Starter.Launcher != nil {
		return launch.Relay[Turn](ctx, h.Starter.Launcher, launch.MethodStop, name, true)
	}
	rec, err := h.record(name)
	if err != nil {
		return Turn{}, err
	}
	defer rec.Close()
	defer launch.KillIfStuck(rec.Workspace)() // first, since a stuck runner may hold the record's write lock
	var sent Sent
	err = rec.Write(func(tx record.Tx) {
		taken, latest := tx.Inbox()
		if last := sent.stamp(tx, latest); !last.Open() && taken == latest {
			tx.Fail(notRunning(rec.Workspace))
		}
		stop := record.Control{Kind: record.Stop, TurnNo: sent.Turns + 1, InboxTo: latest}
		if _, paused := h.Paused(); paused {
			stop.Amount = record.ForPause
		}
		tx.Order(stop)
	})
	// A full disk must not make a turn unstoppable.
	if holder, held := rec.Workspace.Holder(); fault.Is(err, fault.DiskFull) && held && holder.PID > 0 {
		if err = syscall.Kill(holder.PID, syscall.SIGINT); err == nil {
			<-rec.Workspace.WhileHeld(ctx).Done()
		}
		return Turn{Ending: record.Ending{StopReason: event.Cancelled}}, cmp.Or(err, ctx.Err())
	}
	if err != nil {
		return Turn{}, err
	}
	launch.KillIfSuspended(rec.Workspace) // only now, or the turn could be recorded as crashed
	result, err := h.follow(ctx, rec, sent, Observer{})
	return result.Turn, err
}

// Wrap tells the running turn to answer with what it has, as it would at its soft time limit. The turn is stopped if it still
// runs after grace. A grace of zero means the time between its soft and hard time limits.
func (h *Host) Wrap(name string, grace time.Duration) error {
	if h.Starter.Launcher != nil {
		_, err := launch.Relay[bool](context.Background(), h.Starter.Launcher, launch.MethodWrap, name, grace)
		return err
	}
	return h.sendControl(name, record.Control{Kind: record.Wrap, Amount: int64(grace)}, func(record.Tx, Turn) {})
}

// Extend raises the soft and the hard value of one of the running turn's limits, as far as the definition's extend fields
// allow. The amount is written as in a definition: "10" for rounds, "0.50" for dollars, "30m" for time.
func (h *Host) Extend(name string, dimension event.Dimension, amount string) error {
	if h.Starter.Launcher != nil {
		_, err := launch.Relay[bool](context.Background(), h.Starter.Launcher, launch.MethodExtend, name, launch.Extension{Dimension: dimension, Amount: amount})
		return err
	}
	ws, def, err := lookup.Definition(h.Config, name)
	if err != nil {
		return err
	}
	more, err := extensionOf(def, dimension, amount)
	if err != nil {
		return err
	}
	control := record.Control{Kind: record.Extend, Dimension: dimension, Amount: more.amount}
	return h.sendControl(name, control, func(tx record.Tx, turn Turn) {
		left := more.room
		for _, earlier := range tx.Controls(turn) {
			if earlier.Kind == record.Extend && earlier.Dimension == dimension {
				left -= earlier.Amount
			}
		}
		switch {
		case more.room <= 0:
			tx.Fail(fault.New(fault.PastCeiling, "%s allows no more %s", ws.Name, dimension).Hint("set extend.%s in its spore.cmk, for later turns", dimension))
		case more.amount > left:
			tx.Fail(fault.New(fault.PastCeiling, "extend.%s of %s leaves room for %s more", dimension, ws.Name, more.format(max(left, 0))))
		}
	})
}

// extension is an amount to add to a limit, and the most that can be added to its hard value.
type extension struct {
	amount, room int64
	format       func(int64) string
}

func extensionOf(def *definition.Definition, dimension event.Dimension, text string) (more extension, err error) {
	switch dimension {
	case event.Rounds:
		more.amount, err = units.ParseCount(text)
		more.room = int64(def.Extend.Rounds - def.Limits.Rounds.Hard)
		more.format = func(n int64) string { return strconv.FormatInt(n, 10) }
	case event.Cost:
		var amount money.Micros
		amount, err = money.Parse(text)
		more = extension{int64(amount), int64(def.Extend.Cost - def.Limits.Cost.Hard), func(n int64) string { return money.Micros(n).String() }}
	case event.Wall:
		var amount time.Duration
		amount, err = units.ParseDuration(text)
		more = extension{int64(amount), int64(def.Extend.Wall - def.Limits.Wall.Hard), func(n int64) string { return units.FormatDuration(time.Duration(n)) }}
	default:
		return more, fault.New(fault.Usage, "%q is not a limit", dimension).Hint("use wall, cost or rounds")
	}
	if err != nil {
		return more, fault.From(err, fault.Usage)
	}
	if more.amount <= 0 {
		return more, fault.New(fault.Usage, "the amount must be more than zero")
	}
	return more, nil
}

// sendControl records a control, which is a wrap or an extend, for the running turn or for the turn that a runner is about to
// start.
func (h *Host) sendControl(name string, control record.Control, check func(record.Tx, Turn)) error {
	rec, err := h.record(name)
	if err != nil {
		return err
	}
	defer rec.Close()
	_, held := rec.Workspace.Holder()
	err = rec.Write(func(tx record.Tx) {
		taken, latest := tx.Inbox()
		turn := tx.LastTurn()
		if !held || !turn.Open() && taken == latest {
			tx.Fail(notRunning(rec.Workspace))
		}
		if !turn.Open() {
			turn = Turn{TurnNo: turn.TurnNo + 1, InboxFrom: taken}
		}
		check(tx, turn)
		control.TurnNo, control.InboxTo = turn.TurnNo, latest
		tx.Order(control)
	})
	if err == nil {
		awaitBounds(rec, control.TurnNo)
	}
	return err
}

// awaitBounds waits briefly for the runner to apply new limits, so that the caller's next read shows them. The request is
// recorded whether or not the wait succeeds.
func awaitBounds(rec *record.Record, turnNo int64) {
	launch.AwaitRunner(rec.Workspace, func() (behind bool) {
		return rec.Read(func(tx record.Tx) { behind = tx.BoundsBehind(turnNo) }) == nil && behind
	})
}
