package record

import "github.com/spore/spore/pkg/event"

// Mode says what a turn may do without a person. With none, it writes freely, and asks only a person at a terminal.
type Mode string

// The modes. In each, a host that no rule allows waits for approval.
const (
	ReadOnly  Mode = "read-only"
	AskFirst  Mode = "ask"
	WriteMode Mode = "write"
)

// Remembered is who answers a request that a person has allowed for good.
const Remembered = "remembered"

// AskApproval records a request, and returns its number. One that is remembered is allowed at once, with no event.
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

// AnswerApproval closes a request, unless it is closed already: the first answer stands.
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
