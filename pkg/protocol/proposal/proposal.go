// Package proposal is an agent's request to run one of the owner's actions on the host, and what became of it.
package proposal

import (
	"fmt"
	"strings"
	"time"
)

// The methods that a command calls on the runner's socket.
const (
	MethodPropose = "action.propose"
	MethodList    = "action.list"
)

// Request is what an agent asks for.
type Request struct {
	Action    string            `json:"action"`
	Arguments map[string]string `json:"arguments"`
	Why       string            `json:"why"`
}

// Status is where a proposal stands. It only ever moves forward.
type Status string

// The statuses. The first three are open.
const (
	Pending Status = "pending"
	// Approved has not started yet. Running is written to disk before the program starts.
	Approved Status = "approved"
	Running  Status = "running"

	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	// Unknown was cut short, and may have done all, some or none of its work.
	Unknown Status = "unknown"

	// These never ran.
	Denied  Status = "denied"
	Expired Status = "expired"
	Voided  Status = "voided"
)

// Open reports whether the proposal has not ended.
func (s Status) Open() bool { return s == Pending || s == Approved || s == Running }

// Proposal is one request, from its making to its end.
type Proposal struct {
	ProposalNo int64 `json:"proposalNo"`
	// ID is random, so that a mistyped one does not name another proposal.
	ID string `json:"id"`
	// Spore is the conversation that made it.
	Spore  string `json:"spore"`
	TurnNo int64  `json:"turnNo"`
	Request
	// Command is what a person decides on. It is one line, and holds only characters that can be seen.
	Command string `json:"command"`
	// Digest is a hash of the action's declaration and program, as they were when the proposal was made.
	Digest     string    `json:"-"`
	ProposedAt time.Time `json:"proposedAt"`
	ExpiresAt  time.Time `json:"expiresAt"`

	Status    Status    `json:"status"`
	DecidedAt time.Time `json:"decidedAt,omitzero"`
	DecidedBy string    `json:"decidedBy,omitempty"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
	Exit      *int      `json:"exit,omitempty"`
	// Detail says why it ended as it did, where Exit does not.
	Detail string `json:"detail,omitempty"`
	// Output is the start and the end of what the program printed.
	Output string `json:"output,omitempty"`
}

// Waits reports whether a person can still decide on it.
func (p Proposal) Waits(now time.Time) bool { return p.Status == Pending && now.Before(p.ExpiresAt) }

// Outcome says where the proposal stands. It has no full stop.
func (p Proposal) Outcome() string {
	var text string
	switch p.Status {
	case Pending:
		text = "It waits for a person"
	case Approved, Running:
		text = p.DecidedBy + " approved it, and it is running"
	case Succeeded, Failed:
		if text = p.DecidedBy + " approved it, and it " + string(p.Status); p.Exit != nil {
			text += fmt.Sprint(" with exit status ", *p.Exit)
		}
	case Unknown:
		text = p.DecidedBy + " approved it, and its outcome is unknown. It may have run, wholly or in part, and spore will not run it again"
	case Denied:
		text = p.DecidedBy + " denied it, so it never ran"
	case Expired:
		text = "Nobody approved it in time, so it never ran"
	case Voided:
		text = "It is void, so it never ran"
	}
	if p.Detail != "" {
		text += " (" + p.Detail + ")"
	}
	return text
}

// Quote writes words as a shell would read them, so that a person sees where each begins and ends.
func Quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		const bare = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./@%"
		if quoted[i] = word; word == "" || strings.Trim(word, bare) != "" {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
