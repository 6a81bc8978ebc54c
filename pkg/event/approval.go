package event

import (
	"slices"
	"strings"
)

// Leave is a permission that a turn may need from a person, such as to edit files or to run a command.
type Leave struct {
	Kind LeaveKind `json:"kind"`
	// Subject is what a remembered approval applies to, such as a command or a host. It is empty for edits, because one
	// approval covers all of them.
	Subject string `json:"subject,omitempty"`
}

// AnyArguments ends a rule that allows any further arguments, as in "go test …".
const AnyArguments = "…"

// likeRules is the prefix of a Subject that lists rules, one to a line. Any other Subject of ToRun begins with a tool's name,
// or with "agent".
const likeRules = "like "

// LeaveToRunLike returns the permission to run every command that one of the rules covers.
func LeaveToRunLike(rules []string) Leave {
	return Leave{Kind: ToRun, Subject: likeRules + strings.Join(rules, "\n")}
}

// Rules returns the rules that were given to LeaveToRunLike. It returns nil for any other Leave.
func (l Leave) Rules() []string {
	if rules, ok := strings.CutPrefix(l.Subject, likeRules); ok && l.Kind == ToRun {
		return strings.Split(rules, "\n")
	}
	return nil
}

// Covers reports whether one of the rules allows a single command. The command's words must be separated by one space.
func (l Leave) Covers(command string) bool {
	return slices.ContainsFunc(l.Rules(), func(rule string) bool {
		prefix, open := strings.CutSuffix(rule, " "+AnyArguments)
		return command == prefix || open && strings.HasPrefix(command, prefix+" ")
	})
}

// Scope returns the words that complete the sentence "Always allow ...".
func (l Leave) Scope() string {
	switch rules := l.Rules(); {
	case rules != nil:
		return "`" + strings.Join(rules, "`, `") + "`"
	case l.Kind == ToEdit:
		return "edits"
	case l.Kind == ToExpose:
		return "this server"
	case l.Kind == ToChange:
		return "such requests"
	case l.Kind == ToRun || l.Kind == ToConnect:
		return "this " + string(l.Kind)
	default:
		return "this"
	}
}

// LeaveKind says what a Leave permits.
type LeaveKind string

// The kinds of permission.
const (
	ToEdit    LeaveKind = "edit"
	ToRun     LeaveKind = "command"
	ToConnect LeaveKind = "host"
	ToChange  LeaveKind = "request"
	ToExpose  LeaveKind = "credentials"
)

// Verdict is how a request for approval ended.
type Verdict string

// The verdicts. Unanswered has the same effect as Denied.
const (
	Allowed    Verdict = "allowed"
	Denied     Verdict = "denied"
	Unanswered Verdict = "unanswered"
)

type (
	// ApprovalAsked says that the turn is waiting for a person's approval. CallNo is the tool call that waits, or zero if the
	// request does not belong to one call.
	ApprovalAsked struct {
		ApprovalNo int64 `json:"approvalNo"`
		CallNo     int   `json:"callNo,omitempty"`
		Leave
		// Title completes the question "May the agent ...?".
		Title string `json:"title"`
	}
	// ApprovalAnswered says how an ApprovalAsked ended. By is the origin of the answer, or "remembered" if an earlier approval
	// still applied.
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
