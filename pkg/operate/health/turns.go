package health

import (
	"cmp"
	"fmt"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/launch"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/runner"
)

// checkPlan finds what would make spore send refuse. When many workspaces are checked, a conversation is planned only if it
// has waiting messages. Its spore's plan covers the other cases.
func (e *exam) checkPlan() {
	if e.depth < Plans || e.Running || !e.isSpore() && !e.alone && e.Summary.Waiting == 0 {
		return
	}
	if err := runner.Check(e.Workspace, e.cfg, record.Terms{}); !e.diskFull || !fault.Is(err, fault.DiskFull) {
		e.stop(fault.From(err, fault.Usage))
	}
}

func (e *exam) checkLastTurn() {
	const goOn = "`spore send %s MESSAGE` continues the conversation"
	switch last := e.Summary.Last; {
	case e.Running || last.TurnNo == 0:
	case last.Open():
		e.add(Problem, fault.New(fault.Crashed, "the runner of turn %d died before it recorded an end", last.TurnNo).Fix(goOn, e.Name), last.StartedAt)
	case last.StopReason == event.Question:
		e.add(Problem, fault.New(fault.AwaitsAnswer, "turn %d asked a question", last.TurnNo).Fix("answer with `spore send %s ANSWER`", e.Name), last.EndedAt)
	case (last.StopReason == event.Failed || last.StopReason.IsHard()) && e.wasWork(last):
	case last.StopReason == event.Failed:
		e.add(Problem, fault.New(cmp.Or(last.Error, fault.Internal), "turn %d failed: %s", last.TurnNo, last.Detail).Fix("once that is fixed, "+goOn, e.Name), last.EndedAt)
	case last.StopReason.IsHard():
		e.add(Problem, fault.New(fault.HardLimit, "turn %d was stopped at %s", last.TurnNo, last.StopReason).Fix("raise that limit if it is too low; "+goOn, e.Name), last.EndedAt)
	}
}

func (e *exam) checkInbox() {
	if e.Summary.Waiting > 0 && !e.Running {
		e.problem(fault.New(fault.UnreadMessages, "no turn is running to read %s", short.Plural(e.Summary.Waiting, "message")).
			Fix("the next `spore send %s` starts one, which reads the whole inbox", e.Name))
	}
}

func (e *exam) checkApprovals() {
	if !e.Running {
		return
	}
	e.read(func(tx record.Tx) {
		for _, asked := range tx.PendingApprovals() {
			e.problem(fault.New(fault.AwaitsApproval, "the turn waits for permission to %s", plain.Line(asked.Title, 200)).
				Fix("`spore allow %s %d`, or `spore deny %[1]s %[2]d`", e.Name, asked.ApprovalNo))
		}
	})
}

func (e *exam) checkSpending() {
	if limit := e.Definition.SpendPerDay; limit > 0 && (e.isSpore() || e.alone) {
		e.problem(fault.From(launch.OwnLimit(e.Workspace, e.spentToday[e.Account()], limit), fault.SpendLimit))
	}
}

func (e *exam) checkChanges() {
	if !e.Summary.Concerns {
		return
	}
	e.read(func(tx record.Tx) {
		if turns := tx.PendingTurns(); turns > 0 {
			e.problem(fault.New(fault.ChangesPending, "the changes of %s wait for review", short.Plural(turns, "turn")).
				Fix("read them with `spore diff %s`, then `spore accept %[1]s` or `spore reject %[1]s`", e.Name))
		}
	})
}

// itemsOf returns a batch's number of items. A batch of spore-spawn commands has no Total.
func itemsOf(batch record.Batch) int {
	return max(batch.Total, batch.Answered+batch.Skipped+batch.Failed)
}

// checkBatch checks a batch that has ended. A running batch shows its failures to whoever started it.
func (e *exam) checkBatch() {
	const again = "run the same command again, which skips the items that were answered"
	switch last := e.Summary.Last; {
	case e.Running:
	case last.Open():
		e.add(Problem, fault.New(fault.Crashed, "the batch died before it recorded an end").Hint(again), last.StartedAt)
	case last.StopReason == event.Cancelled:
		e.read(func(tx record.Tx) {
			batch := tx.LastBatch()
			if missing := itemsOf(batch) - batch.Answered - batch.Skipped; missing > 0 {
				e.add(Problem, fault.New(fault.ItemsFailed, "the batch was stopped, with no answer for %d of %s", missing, short.Plural(itemsOf(batch), "item")).Hint(again), last.EndedAt)
			}
		})
	case e.Summary.Concerns:
		e.read(func(tx record.Tx) {
			batch, left := tx.LastBatch(), ""
			if count := itemsOf(batch) - batch.Answered - batch.Skipped - batch.Failed; count > 0 {
				left = fmt.Sprintf(", and %d did not run", count)
			}
			for _, first := range tx.FailedItems(batch.BatchNo, 1) {
				e.add(Problem, fault.New(fault.ItemsFailed, "%d of %s failed%s; the first was %s: %s", batch.Failed, short.Plural(itemsOf(batch), "item"), left,
					plain.Line(first.ID, 80), plain.Line(cmp.Or(first.Detail, string(first.StopReason)), 200)).Hint("once that is fixed, "+again), batch.LastAt)
			}
		})
	case last.StopReason == event.Failed:
		e.add(Problem, fault.New(cmp.Or(last.Error, fault.Internal), "the batch failed: %s", last.Detail).Hint("once that is fixed, "+again), last.EndedAt)
	}
}
