package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"math"
	"time"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/record"
)

const (
	// arrivalTime is how long a submission may take to show at the provider, after its sender was killed.
	arrivalTime = 5 * time.Minute
	// resultsLife is how long the providers keep results, and a day more.
	resultsLife = 32 * 24 * time.Hour
)

// collect asks the provider about a submission. It settles the submission if that has ended or never arrived.
func (d *deferral) collect(ctx context.Context, s record.Submission) (err error) {
	t, plan := d.batch.turn, d.plan
	if s.Model != plan.Routes[0].Model { // the command has changed since
		def := *plan.Def
		def.Model, def.Fallback = s.Model, nil
		if plan, err = PlanItems(ctx, t.config, &def, ""); err != nil {
			return err
		}
	}
	lane, err := d.openLane(ctx, plan)
	if err != nil {
		return err
	}
	defer lane.Close()
	if s.Collected || s.Requests == 0 {
		return d.settle(ctx, lane, s)
	}
	file, err := d.scratchFile()
	if err != nil {
		return err
	}
	defer file.Close()
	var state protocol.SubmissionState
	if err := lane.Call(ctx, protocol.BrokerCollect, s.Submission, &state, file); err != nil {
		return d.brokerError(err)
	}
	switch s.ID = cmp.Or(state.ID, s.ID); {
	case state.Failure != nil && state.Failure.Type == fault.ProviderError && time.Since(s.SentAt) > resultsLife:
		lost := protocol.ModelResult{
			Failure: fault.New(fault.ProviderError, "the provider no longer has the results: %s", state.Failure.Message),
			Charges: []protocol.Charge{{Model: s.Model, Estimated: true}},
		}
		err = d.keep(&s, io.LimitReader(file, 0), protocol.DeferredReply{ModelResult: lost})
	case state.Failure != nil:
		return state.Failure
	case state.Ended:
		var again bool
		if again, err = d.fitQueue(s, state.QueueFull); err == nil && !again {
			err = d.keep(&s, io.NewSectionReader(file, 0, math.MaxInt64), *state.Rest)
		}
	case !state.Absent || s.MissedAt.IsZero() || time.Since(s.MissedAt) < arrivalTime:
		if state.Absent && s.MissedAt.IsZero() {
			s.MissedAt = time.Now()
		}
		return t.rec.Write(func(tx record.Tx) { tx.PutSubmission(s) })
	}
	if err != nil {
		return err
	}
	return d.settle(ctx, lane, s)
}

// fitQueue learns from a submission that has ended how many requests the provider's queue takes. The queue is shared with the
// account's other work, so the limit grows again after a success. again is true if the calls were refused only for their number,
// which does not count as a try. A request that is refused with nothing else in the queue does count, since it may never fit.
func (d *deferral) fitQueue(s record.Submission, full bool) (again bool, err error) {
	err = d.batch.turn.rec.Write(func(tx record.Tx) {
		limit, others := tx.QueueLimit(s.Model), tx.Queued(s.Model)-s.Requests
		if full {
			again = s.Requests+others > 1
			tx.SetQueueLimit(s.Model, min(cmp.Or(limit, math.MaxInt), max(1, s.Requests/2, others)))
		} else if limit > 0 {
			tx.SetQueueLimit(s.Model, max(limit, 2*s.Requests))
		}
	})
	if again {
		d.tell(protocol.Omission{What: "the provider's queue is full", Why: "the items are submitted in smaller parts, one after another"})
	}
	return again, err
}

// keep records the replies. It skips those that are on record already, so it is safe to repeat.
func (d *deferral) keep(s *record.Submission, replies io.Reader, rest protocol.DeferredReply) error {
	t := d.batch.turn
	var unread error
	err := t.rec.WriteSynced(func(tx record.Tx) {
		for lines := json.NewDecoder(replies); ; {
			var reply protocol.DeferredReply
			if err := lines.Decode(&reply); err == io.EOF {
				break
			} else if unread = err; err != nil {
				return
			}
			tx.AddDeferredReply(t.row.TurnNo, s.Name, reply)
		}
		for _, rest.Key = range tx.AwaitedKeys(s.Name) {
			tx.AddDeferredReply(t.row.TurnNo, s.Name, rest)
		}
		s.Collected, s.Cost = true, tx.SubmissionCost(s.Name)
		tx.PutSubmission(*s)
	})
	return cmp.Or(err, unread)
}
