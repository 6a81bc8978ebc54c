package dispatch

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/config/choice"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/background"
	"github.com/spore/spore/pkg/operate/clock"
	"github.com/spore/spore/pkg/operate/notice"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/address"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// moveWork records the attempts that have ended, and starts those that are due. It returns when to look again, or the zero
// time.
func (r *release) moveWork() (next time.Time, err error) {
	var open []record.Work
	if err := r.rec.Read(func(tx record.Tx) { open = tx.OpenWork() }); err != nil {
		return next, err
	}
	for i := range open {
		if open[i].State == record.WorkRunning {
			err = errors.Join(err, r.recordOutcome(&open[i]))
		}
		if state := open[i].State; state == record.WorkWaiting || state == record.WorkRetrying {
			err = errors.Join(err, r.expire(&open[i]))
		}
	}
	// In an outage, only a conversation's oldest failure is tried again, because the others would fill its history with
	// repeats. Slots are exempt: a schedule has only one open slot, which may soon be too late.
	probed := map[string]bool{}
	// New work goes first, so that retries cannot keep it from its first attempt.
	holds := map[string]*fault.Error{}
	for _, state := range []record.WorkState{record.WorkWaiting, record.WorkRetrying} {
		for i := range open {
			w := &open[i]
			if w.State != state {
				continue
			}
			if state == record.WorkRetrying && isOutage(w.Error) && w.Slot.IsZero() {
				if probed[w.Conversation] {
					continue
				}
				probed[w.Conversation] = true
			}
			if r.isDue(*w) {
				err = errors.Join(err, r.startOrHold(w, holds))
			}
		}
	}
	reported := map[string]bool{}
	for _, w := range open {
		if w.State.Open() {
			err = errors.Join(err, r.reportTrouble(w, reported))
			next = earliest(next, slices.MaxFunc([]time.Time{w.NextAt, r.now().Add(recheck)}, time.Time.Compare))
		}
	}
	return next, err
}

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// isDue reports whether work should be attempted now. A tick also takes work whose time is too far ahead, which means that
// the system clock was set back.
func (r *release) isDue(w record.Work) bool {
	wait := w.NextAt.Sub(r.now())
	return wait <= 0 || r.ticking && (wait > 2*longestDelay || r.mayBeFixed(w))
}

// mayBeFixed reports whether the last attempt failed because of a key or a limit, and a file that could fix that has
// changed since.
func (r *release) mayBeFixed(w record.Work) bool {
	if len(w.Attempts) == 0 || !protocol.Fatal(w.Error) && w.Error != fault.SpendLimit {
		return false
	}
	cfg, tried := r.host.Config, w.Attempts[len(w.Attempts)-1].At
	return slices.ContainsFunc([]string{cfg.EnvironmentPath(), cfg.Path(), cfg.LoginPath(), r.rec.Workspace.Path(workspace.Definition)}, func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.ModTime().After(tried) && info.ModTime().Before(time.Now())
	})
}

// conversationOf returns the conversation that a work item runs in.
func (r *release) conversationOf(w record.Work) (workspace.Workspace, error) {
	if w.Conversation == "" {
		return r.rec.Workspace, nil
	}
	return r.rec.Workspace.Conversation(w.Conversation)
}

// withRecord calls body with the record of a conversation.
func (r *release) withRecord(ws workspace.Workspace, body func(*record.Record) error) error {
	if ws == r.rec.Workspace {
		return body(r.rec)
	}
	rec, err := record.Open(ws)
	if err != nil {
		return err
	}
	defer rec.Close()
	return body(rec)
}

// recordOutcome records the outcome of running work, if its turn has ended.
func (r *release) recordOutcome(w *record.Work) error {
	var sent record.Message
	var turn, last record.Turn
	var attempt record.Attempt
	var stopped bool
	ws, err := r.conversationOf(*w)
	if err == nil {
		err = r.withRecord(ws, func(rec *record.Record) error {
			return rec.Read(func(tx record.Tx) {
				sent, _ = tx.Requested(w.RequestID())
				if turn, last = tx.Turn(sent.TurnNo), tx.LastTurn(); turn.StopReason != "" {
					attempt, stopped = tx.AttemptOf(turn), tx.StoppedByPerson(turn)
				}
			})
		})
	}
	switch {
	case err != nil && !fault.Is(err, fault.UnknownSpore):
		return err
	case sent.InboxNo == 0:
		return r.giveUp(w, fault.NotFound, "its conversation was removed before the outcome was noted")
	case turn.TurnNo == 0 && last.TookNothing() && last.Error != "": // the message waits, and ticks start a runner for it
		return r.noteCause(w, last.Error, last.Detail)
	case turn.Open() || turn.TurnNo == 0:
		return r.noteCause(w, "", "")
	}
	w.Attempts = append(w.Attempts, attempt)
	switch reason := turn.StopReason; {
	case stopped:
		return r.drop(w, "a person stopped its turn")
	case reason.Concluded() || reason.IsSoft():
		return r.finish(w, ws, turn)
	case reason == event.Cancelled:
		turn.Error, turn.Detail = fault.Cancelled, "a pause or a shutdown stopped its turn"
	case reason.IsHard():
		turn.Error = fault.HardLimit
	}
	delay, why := nextDelay(w.Attempts[*cmp.Or(w.RerunAfter, new(0)):], hardCost(ws))
	if why != "" {
		return r.giveUp(w, turn.Error, fmt.Sprintf("%s; %s: %s", why, turn.Error, turn.Detail))
	}
	w.State, w.Error, w.Detail = record.WorkRetrying, turn.Error, turn.Detail
	// The delay counts from the turn's end. That is worked out from StartedAt, because a tick may run with a simulated time.
	if w.NextAt = w.StartedAt.Add(max(turn.EndedAt.Sub(sent.At), 0) + delay); delay == 0 {
		w.NextAt = time.Time{}
	}
	return r.advance(*w, nil)
}

// hardCost returns a conversation's hard cost limit. It is zero for a broken definition, so that work which has cost
// anything is not retried.
func hardCost(ws workspace.Workspace) money.Micros {
	def, err := choice.Load(ws)
	if err != nil {
		return 0
	}
	return def.Limits.Cost.Hard
}

func (r *release) finish(w *record.Work, ws workspace.Workspace, turn record.Turn) error {
	w.State, w.Error, w.Detail = record.WorkDone, "", ""
	if turn.StopReason != event.Question {
		if err := r.ping(*w, ws, turn); err != nil {
			return err
		}
		return r.advance(*w, nil)
	}
	w.Detail = "it ended with a question"
	return r.advance(*w, func(tx record.Tx) {
		if w.ReplyTo == "" { // otherwise the question itself was sent to that address
			r.notify(tx, *w, "asked:"+turn.TurnID, clock.AwaitsAnswer(ws, turn))
		}
	})
}

// ping queues a schedule's pings. They go in the same record as the turn's deliveries, because a ping waits until those are
// sent.
func (r *release) ping(w record.Work, ws workspace.Workspace, turn record.Turn) error {
	if len(w.Ping) == 0 {
		return nil
	}
	return r.withRecord(ws, func(rec *record.Record) error {
		err := rec.Write(func(tx record.Tx) { tx.Ping(w, turn.TurnID) })
		if r.posted = true; rec != r.rec {
			background.StartCourier(rec)
		}
		return err
	})
}

// expire ends a slot that is past its schedule's late limit, or that a later slot has replaced.
func (r *release) expire(w *record.Work) error {
	if w.Slot.IsZero() || w.RerunAfter != nil {
		return nil
	}
	var latest int64
	err := r.rec.Read(func(tx record.Tx) { latest = tx.LatestOf(w.Origin, w.Source, "") })
	switch cause := cmp.Or(w.Detail, "it had not started"); {
	case err != nil:
		return err
	case !w.Deadline.IsZero() && r.now().After(w.Deadline) && (r.ticking || len(w.Attempts) > 0):
		return r.giveUp(w, cmp.Or(w.Error, fault.TooLate), "it is past the schedule's late limit: "+cause)
	case latest > w.WorkNo:
		w.State, w.NextAt, w.Detail = record.WorkDropped, time.Time{}, fmt.Sprintf("a later slot, work %d, took its place: %s", latest, cause)
		return r.advance(*w, func(tx record.Tx) {
			r.notify(tx, *w, streakKey(tx, "replaced", *w), fault.New(cmp.Or(w.Error, fault.TooLate), "%s was not done, and %s", w.Title(), w.Detail).
				Hint("further failures are not reported until a slot succeeds; spore work ls %s --all lists them", r.rec.Workspace.Name))
		})
	}
	return nil
}

func (r *release) drop(w *record.Work, why string) error {
	w.State, w.NextAt, w.Untold, w.Detail = record.WorkDropped, time.Time{}, false, why
	return r.advance(*w, nil)
}

func (r *release) giveUp(w *record.Work, failure fault.Type, why string) error {
	w.State, w.NextAt, w.Error, w.Detail = record.WorkGivenUp, time.Time{}, failure, why
	return r.advance(*w, func(tx record.Tx) {
		// A turn that hit a hard limit was already reported to the work's own addresses, if it has any.
		ended := len(w.Attempts) > 0 && w.Attempts[len(w.Attempts)-1].StopReason.IsHard()
		if !ended || len(address.ParseRoute(w.ReplyTo).Trouble()) == 0 {
			w.Untold = !r.notify(tx, *w, fmt.Sprintf("given-up:%d:%d", w.WorkNo, len(w.Attempts)), r.trouble(*w))
			tx.Advance(*w)
		}
	})
}

// noteCause records why work is not advancing, if the reason has changed.
func (r *release) noteCause(w *record.Work, failure fault.Type, detail string) error {
	if w.Error == failure && w.Detail == detail {
		return nil
	}
	w.Error, w.Detail = failure, detail
	return r.rec.Write(func(tx record.Tx) { tx.Advance(*w) })
}

// advance records a change of state. It runs also in the same transaction.
func (r *release) advance(w record.Work, also func(record.Tx)) error {
	return r.rec.Write(func(tx record.Tx) {
		if tx.Advance(w); also != nil {
			also(tx)
		}
	})
}

// trouble returns the error to report for work, or nil. Its type is that of the cause, which a program that receives it can
// act on.
func (r *release) trouble(w record.Work) *fault.Error {
	trouble := w.Trouble(r.rec.Workspace.Name, r.now())
	if trouble != nil {
		trouble.Type = cmp.Or(w.Error, trouble.Type)
	}
	return trouble
}

// reportTrouble sends a notice about open work that needs a person. An outage can leave thousands of pieces with
// the same trouble. One notice covers them all, so reported holds the troubles that have been looked at.
func (r *release) reportTrouble(w record.Work, reported map[string]bool) error {
	alike := fmt.Sprintln(w.Origin, w.Source, w.Error, w.ReplyTo)
	if reported[alike] {
		return nil
	}
	trouble := r.trouble(w)
	reported[alike] = trouble != nil
	if trouble == nil || w.ReplyTo == "" && len(notice.Owners(r.host.Config, r.rec.Workspace.Lead().Name)) == 0 {
		return nil
	}
	var key string
	var told bool
	err := r.rec.Read(func(tx record.Tx) {
		key = streakKey(tx, "failing", w)
		told = tx.Posted(record.NoticeKey + key)
	})
	if err != nil || told {
		return err
	}
	return r.rec.Write(func(tx record.Tx) { r.notify(tx, w, key, trouble) })
}

// streakKey returns the key of a notice. It is the same for all of a sender's work that fails in one way, until some of that
// work succeeds. So a run of failures is reported once.
func streakKey(tx record.Tx, matter string, w record.Work) string {
	return fmt.Sprintf("%s:%s:%s:%s:%d", matter, w.Origin, w.Source, w.Error, tx.LatestOf(w.Origin, w.Source, record.WorkDone))
}

func (r *release) notify(tx record.Tx, w record.Work, key string, what *fault.Error) (told bool) {
	n := notice.Notice{Key: key, What: what, Origin: w.Origin, Source: w.Source, ReplyTo: w.ReplyTo}
	if w.State.Open() { // work that is lost always gets a notice of its own
		n.Cause = notice.SharedCause(w.Error, w.Detail)
	}
	told = notice.Post(r.host.Config, tx, r.rec.Workspace.Lead().Name, n)
	r.posted = r.posted || told
	return told
}

// reportGivenUp reports the given-up work that no address was told of in the tick's output, which cron mails.
func (r *release) reportGivenUp() error {
	var all []record.Work
	err := r.rec.Read(func(tx record.Tx) {
		if tx.TallyWork().Untold > 0 {
			all = tx.UnfinishedWork()
		}
	})
	for _, w := range all {
		if w.Untold {
			r.tell(clock.Ticked{Subject: w.Source, Action: clock.ActionGivenUp, Due: w.Slot, Detail: r.trouble(w).Error()})
			w.Untold = false
			err = errors.Join(err, r.advance(w, nil))
		}
	}
	return err
}
