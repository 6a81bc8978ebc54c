package spore

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/spore/spore/pkg/base/parallel"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
)

// FromErrand is the origin of the messages of a batch.
const FromErrand record.Origin = "errand"

// Errand is a list of messages for one spore. Each is sent when the one before it has been answered.
type Errand struct {
	// ID identifies the errand within its spore. An errand with the same ID in a later batch is the same errand. Message i has
	// the request id errand:ID:i.
	ID    string
	Spore string
	// Label is the Source of the errand's messages. The default is the ID.
	Label    string
	Messages []Message
}

// BatchOptions say how a batch runs.
type BatchOptions struct {
	// AtOnce is how many spores work at a time. The default is the machine's limit on running turns.
	AtOnce int
	// Retry sends a message again if its turn in an earlier RunBatch ended without an answer. Without Retry, the earlier result
	// is returned.
	Retry bool
	// Done, if set, is called as each errand ends. The calls never overlap.
	Done func(ErrandResult)
}

// ErrandResult says how far an errand got.
type ErrandResult struct {
	ID    string `json:"id"`
	Spore string `json:"spore"`
	// Turns has the finished turn of each message, whether it ran in this call of RunBatch or an earlier one.
	Turns []Turn `json:"turns"`
	// Error is nil if every message was answered.
	Error *Error `json:"error,omitempty"`
}

// RunBatch runs errands, and returns their results in the same order. The errands of one spore run one after another. An errand
// that fails does not stop the others. RunBatch itself returns an error only if it refuses the whole batch, before anything is
// sent.
//
// When ctx ends, nothing more is sent, but running turns continue. It is safe to run the same batch again, after that or after
// a crash. RunBatch then reads finished answers from the records, follows the turns that are running, and sends only the rest.
func (h *Host) RunBatch(ctx context.Context, errands []Errand, options BatchOptions) ([]ErrandResult, error) {
	queues, err := h.queueErrands(errands)
	if err != nil {
		return nil, err
	}
	results := make([]ErrandResult, len(errands))
	var telling sync.Mutex
	parallel.Each(len(queues), max(cmp.Or(options.AtOnce, h.Config.Turns), 1), func(queue int) {
		for _, i := range queues[queue] {
			if results[i] = h.runErrand(ctx, errands[i], options.Retry); options.Done != nil {
				telling.Lock()
				options.Done(results[i])
				telling.Unlock()
			}
		}
	})
	return results, nil
}

// queueErrands groups the errands by spore. They must run in sequence, because messages that reach a spore together share one
// turn and one answer.
func (h *Host) queueErrands(errands []Errand) (queues [][]int, err error) {
	queueOf, seen := map[string]int{}, map[[2]string]bool{}
	for i, errand := range errands {
		ws, err := h.Workspace(errand.Spore)
		switch key := [2]string{ws.Dir, errand.ID}; {
		case err != nil:
			return nil, err
		case errand.ID == "" || len(errand.Messages) == 0:
			return nil, fault.New(fault.Usage, "errand %d needs an ID and a message", i)
		case seen[key]:
			return nil, fault.New(fault.Usage, "two errands of %s have the ID %.80q", ws.Name, errand.ID).Hint("give each its own")
		default:
			seen[key] = true
		}
		for n := range errand.Messages {
			if _, err := errand.message(n, 1).row(); err != nil {
				return nil, fault.New(fault.From(err, fault.Usage).Type, "errand %.80q, message %d: %w", errand.ID, n, err)
			}
		}
		if _, known := queueOf[ws.Dir]; !known {
			queueOf[ws.Dir], queues = len(queues), append(queues, nil)
		}
		queues[queueOf[ws.Dir]] = append(queues[queueOf[ws.Dir]], i)
	}
	return queues, nil
}

func (e Errand) message(n, attempt int) Message {
	message := e.Messages[n]
	message.Origin, message.Source = FromErrand, cmp.Or(e.Label, e.ID)
	if message.RequestID = fmt.Sprintf("errand:%s:%d", e.ID, n); attempt > 1 {
		message.RequestID += fmt.Sprintf("#%d", attempt)
	}
	return message
}

func (h *Host) runErrand(ctx context.Context, errand Errand, retry bool) ErrandResult {
	result := ErrandResult{ID: errand.ID, Spore: errand.Spore, Turns: []Turn{}}
	for n := 0; n < len(errand.Messages) && result.Error == nil; n++ {
		turn, err := h.askErrand(ctx, errand, n, retry)
		if err == nil {
			result.Turns = append(result.Turns, turn)
		}
		switch {
		case err != nil && ctx.Err() != nil:
			result.Error = fault.New(fault.Unfinished, "message %d: %w", n, ctx.Err()).Hint("run the same batch again")
		case err != nil:
			result.Error = fault.From(err, fault.Internal)
		case unanswered(turn):
			result.Error = fault.New(fault.Unanswered, "message %d: turn %d ended as %s: %s", n, turn.TurnNo, turn.StopReason, cmp.Or(turn.Detail, "it was stopped")).
				Hint("run the batch again with Retry")
		}
	}
	return result
}

func unanswered(turn Turn) bool {
	return turn.StopReason == event.Failed || turn.StopReason == event.Cancelled || turn.StopReason.IsHard()
}

// askErrand returns the turn of the latest attempt at a message. It sends the message if a new attempt is needed.
func (h *Host) askErrand(ctx context.Context, errand Errand, n int, retry bool) (Turn, error) {
	attempts, turn, err := h.attemptsAt(errand, n)
	if ended := turn.StopReason != ""; err != nil || ended && (!retry || !unanswered(turn)) {
		return turn, err
	} else if ended || attempts == 0 {
		attempts++
	}
	if ctx.Err() != nil {
		return Turn{}, ctx.Err()
	}
	result, err := h.Ask(ctx, errand.Spore, errand.message(n, attempts), Observer{})
	if err == nil && !result.Read {
		err = fault.New(cmp.Or(result.Turn.Error, fault.Unfinished), "the turn could not start: %s", result.Turn.Detail).Hint("the message waits; run the same batch again")
	}
	return result.Turn, err
}

func (h *Host) attemptsAt(errand Errand, n int) (attempts int, last Turn, err error) {
	err = h.read(errand.Spore, func(tx record.Tx) {
		for ; ; attempts++ {
			earlier, found := tx.Requested(errand.message(n, attempts+1).RequestID)
			if !found {
				return
			}
			// If the text has changed, the old answer must not be returned as the answer to it.
			if last = tx.Turn(earlier.TurnNo); earlier.Text != errand.Messages[n].Text {
				tx.Fail(fault.New(fault.ErrandChanged, "message %d of %.80q was sent before with another text", n, errand.ID).Hint("give the errand a new ID"))
			}
		}
	})
	return attempts, last, err
}
