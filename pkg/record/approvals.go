package record

import (
	"cmp"
	"time"

	"github.com/spore/spore/pkg/event"
)

// Mode says what a turn may do without a person's approval. With the empty Mode, the turn writes freely, and asks for approval
// only if a person is at a terminal.
type Mode string

// The modes. In each, a host that no rule allows waits for approval.
const (
	ReadOnly  Mode = "read-only"
	AskFirst  Mode = "ask"
	WriteMode Mode = "write"
)

// ModeUnder returns the mode of a message's turn, given the mode in the spore's definition. A person's choice wins. Any other
// sender can only make the mode stricter.
func (m Message) ModeUnder(standing Mode) Mode {
	if m.ChoosesMode() {
		return m.Mode
	}
	return m.Mode.AtLeast(standing)
}

// AtLeast returns the stricter of two modes.
func (m Mode) AtLeast(other Mode) Mode {
	if strictness := map[Mode]int{AskFirst: 1, ReadOnly: 2}; strictness[other] > strictness[m] {
		return other
	}
	return m
}

// ChoosesMode reports whether a person chose the message's mode, and so can be expected to answer requests for approval.
func (m Message) ChoosesMode() bool { return m.Mode != "" && m.Origin != API && !m.Origin.Automatic() }

// Remembered is recorded as the answerer of a request that a person has allowed permanently.
const Remembered = "remembered"

// AskApproval records a request, and returns its number. A remembered request is allowed at once, with no event.
func (tx Tx) AskApproval(run Run, asked event.ApprovalAsked, remembered bool) int64 {
	asked.ApprovalNo = tx.Exec("INSERT INTO approval (turnNo, runId, callNo, askedAt, kind, subject, title) VALUES (?, ?, ?, ?, ?, ?, ?)",
		run.TurnNo, run.ID, col(&asked.CallNo), tx.now(), asked.Kind, col(&asked.Subject), asked.Title).ID
	if remembered {
		tx.setVerdict(asked.ApprovalNo, event.Allowed, Remembered)
	} else {
		tx.Emit(run, asked)
	}
	return asked.ApprovalNo
}

func (tx Tx) setVerdict(approvalNo int64, verdict event.Verdict, by string) {
	tx.Exec("UPDATE approval SET answeredAt = ?, verdict = ?, answeredBy = ? WHERE approvalNo = ?", tx.now(), verdict, col(&by), approvalNo)
}

// AnswerApproval closes a request, unless it is closed already. Only the first answer counts.
func (tx Tx) AnswerApproval(answer event.ApprovalAnswered) {
	var run Run
	if tx.Row("SELECT runId, turnId FROM approvals WHERE approvalNo = ? AND verdict = 'pending'", answer.ApprovalNo).Scan(&run.ID, &run.TurnID) {
		tx.setVerdict(answer.ApprovalNo, answer.Verdict, answer.By)
		tx.Emit(run, answer)
	}
}

// Verdict is empty while a request is open.
func (tx Tx) Verdict(approvalNo int64) (verdict event.Verdict) {
	tx.Row("SELECT verdict FROM approval WHERE approvalNo = ?", approvalNo).Scan(col(&verdict))
	return verdict
}

// PendingApprovals returns the requests that the open turn waits on, oldest first.
func (tx Tx) PendingApprovals() (pending []event.ApprovalAsked) {
	for row := range tx.Rows(`SELECT approvalNo, callNo, kind, subject, title FROM approval JOIN turn USING (turnNo)
		WHERE verdict IS NULL AND stopReason IS NULL ORDER BY approvalNo`) {
		var asked event.ApprovalAsked
		row.Scan(&asked.ApprovalNo, col(&asked.CallNo), &asked.Kind, col(&asked.Subject), &asked.Title)
		pending = append(pending, asked)
	}
	return pending
}

// NeverRan reports whether a round's call, counted from zero, is known not to have run. Either it waited for an approval that
// never came, or it came after such a call and was never begun.
func (tx Tx) NeverRan(run Run, round, index int) bool {
	var held []bool
	for row := range tx.Rows(`SELECT EXISTS (SELECT 1 FROM approval a WHERE a.runId = c.runId AND a.callNo = c.callNo AND kind IN (?, ?) AND verdict IS NOT ?)
		FROM call c WHERE turnNo = ? AND runId = ? AND round = ? ORDER BY callNo`, event.ToEdit, event.ToRun, event.Allowed, run.TurnNo, run.ID, round) {
		held = append(held, false)
		row.Scan(&held[len(held)-1])
	}
	return len(held) > 0 && held[min(index, len(held)-1)]
}

// WaitedForApproval is how long a turn has had a request open, up to a time.
func (tx Tx) WaitedForApproval(turnNo int64, until time.Time) (waited time.Duration) {
	var counted time.Time
	for row := range tx.Rows("SELECT askedAt, answeredAt FROM approval WHERE turnNo = ? ORDER BY approvalNo", turnNo) {
		var from, to time.Time
		row.Scan(col(&from), col(&to))
		if to = cmp.Or(to, until); from.Before(counted) { // requests can overlap
			from = counted
		}
		if to.After(from) {
			waited, counted = waited+to.Sub(from), to
		}
	}
	return waited
}
