package event

// Leave is a thing that a turn may need a person's approval for.
type Leave struct {
	Kind LeaveKind `json:"kind"`
	// Subject is what an answer that is remembered holds for. It is empty for edits, which all count as one.
	Subject string `json:"subject,omitempty"`
}

// LeaveKind is a kind of Leave.
type LeaveKind string

// The kinds of leave.
const (
	ToEdit    LeaveKind = "edit"
	ToRun     LeaveKind = "command"
	ToConnect LeaveKind = "host"
	ToChange  LeaveKind = "request"
	ToExpose  LeaveKind = "credentials"
)

// Verdict is how a request for approval ended.
type Verdict string

// The verdicts. Only Allowed lets anything happen.
const (
	Allowed    Verdict = "allowed"
	Denied     Verdict = "denied"
	Unanswered Verdict = "unanswered"
)

type (
	// ApprovalAsked says that the turn waits for a person. CallNo is zero if no one call does.
	ApprovalAsked struct {
		ApprovalNo int64 `json:"approvalNo"`
		CallNo     int   `json:"callNo,omitempty"`
		Leave
		// Title completes "May the agent ...?".
		Title string `json:"title"`
	}
	// ApprovalAnswered closes an ApprovalAsked. By is an origin, or "remembered".
	ApprovalAnswered struct {
		ApprovalNo int64   `json:"approvalNo"`
		Verdict    Verdict `json:"verdict"`
		By         string  `json:"by,omitempty"`
	}
)

// EventName implements Payload.
func (ApprovalAsked) EventName() string { return "approval_asked" }

// EventName implements Payload.
func (ApprovalAnswered) EventName() string { return "approval_answered" }
