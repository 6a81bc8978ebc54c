package spore

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/health"
	"github.com/spore/spore/pkg/record/workspace"
)

// State is what a spore is doing, or how it last stopped.
type State string

// The states.
const (
	StateRunning   State = "running"
	StateIdle      State = "idle"      // it has had no turn, or the last answered or stayed quiet
	StateWaiting   State = "waiting"   // it asked a question, and waits for the answer
	StateWrapped   State = "wrapped"   // it answered at a soft limit
	StateHalted    State = "halted"    // it was stopped at a hard limit
	StateCancelled State = "cancelled" // its last turn was stopped, as by spore stop or a pause
	StateFailed    State = "failed"
	StateCrashed   State = "crashed" // its last turn never ended, and no runner is alive
	StateBroken    State = "broken"  // its record or its definition cannot be read
)

// Status is the current state of one spore.
type Status struct {
	Name        string `json:"name"`
	Dir         string `json:"dir"`
	State       State  `json:"state"`
	Model       string `json:"model,omitempty"`
	Description string `json:"description,omitempty"`
	// Title is the start of the conversation's first message.
	Title string `json:"title,omitempty"`
	// Conversations counts a spore's other conversations. Busy counts those that are running, and Asking those that wait for a
	// person. Only List sets these fields.
	Conversations int `json:"conversations,omitempty"`
	Busy          int `json:"busy,omitempty"`
	Asking        int `json:"asking,omitempty"`
	// Latest is the most recently used conversation, if that is not the main one. Only List sets it.
	Latest *Status `json:"latest,omitempty"`
	// PID is the runner's process id, while a turn runs.
	PID   int   `json:"pid,omitempty"`
	Turns int64 `json:"turns"`
	// Last is the latest turn. A listing has only the start of its output.
	Last *Turn `json:"last,omitempty"`
	// Waiting counts the messages that no turn has read.
	Waiting int64 `json:"waiting"`
	LastSeq int64 `json:"lastSeq"`
	// Approvals are what the running turn waits for, and Proposals the actions that wait for a decision.
	Approvals []Approval `json:"approvals,omitempty"`
	Proposals []Proposal `json:"proposals,omitempty"`
	// Problem is why the record or the definition cannot be read.
	Problem *Error `json:"problem,omitempty"`
	// Findings are the problems that spore health reports for the spore and for the conversations counted above. See
	// ListOptions.Health.
	Findings []health.Finding `json:"findings,omitempty"`
}

// ActiveAt is when the latest turn ended, or when it began if it has not ended. It is zero if there has been no turn.
func (s Status) ActiveAt() time.Time {
	if s.Last == nil {
		return time.Time{}
	}
	return cmp.Or(s.Last.EndedAt, s.Last.StartedAt)
}

// NeedsApproval reports whether a call or a proposed action waits for a person.
func (s Status) NeedsApproval() bool { return len(s.Approvals)+len(s.Proposals) > 0 }

// ListOptions say what to list.
type ListOptions struct {
	// Home is a directory of workspaces other than the configured one.
	Home string
	// OneOffs lists the workspaces of `spore run`, oldest first, in place of the spores.
	OneOffs bool
	// Prefix leaves out the names that do not begin with it.
	Prefix string
	// Conversations lists each conversation after its spore, in place of a count. Unused includes those that have had no
	// message.
	Conversations, Unused bool
	// Health, if set, turns on a health check. It is called with the report, and each Status gets its own Findings. The check
	// does not include planning a turn.
	Health func(health.Report)
}

// List returns every spore's status, sorted by name. A broken spore is listed too, with its Problem set.
func (h *Host) List(options ListOptions) ([]Status, error) {
	list := workspace.ListAll
	if options.OneOffs {
		list = workspace.ListOneOffs
	}
	spaces, err := list(cmp.Or(options.Home, h.Config.Home))
	if err != nil {
		return nil, fault.From(err, fault.Usage)
	}
	spaces = slices.DeleteFunc(spaces, func(ws workspace.Workspace) bool { return !strings.HasPrefix(ws.Name, options.Prefix) })
	listed, others := make([]Status, 0, len(spaces)), map[string][]Status{}
	subjects, findings := health.ReadEach(spaces), map[string][]health.Finding{}
	if options.Health != nil {
		report := health.ExamineAll(h.Config, subjects, health.Settings)
		for _, f := range report.Findings {
			findings[f.Spore] = append(findings[f.Spore], f)
		}
		options.Health(report)
	}
	for i, status := range statusesOf(subjects) {
		status.Findings = findings[status.Name]
		switch lead := spaces[i].Lead().Name; {
		case lead != status.Name && status.unused() && !options.Unused:
		case lead == status.Name || options.Conversations:
			listed = append(listed, status)
		default:
			others[lead] = append(others[lead], status)
		}
	}
	for i := range listed {
		listed[i].count(others[listed[i].Name])
	}
	return listed, nil
}

// count fills in the fields that summarise a spore's other conversations.
func (s *Status) count(others []Status) {
	for _, other := range others {
		s.Findings = append(s.Findings, other.Findings...)
		if s.Conversations++; other.State == StateWaiting || other.NeedsApproval() {
			s.Asking++
		} else if other.State == StateRunning {
			s.Busy++
		}
		if other.ActiveAt().After(cmp.Or(s.Latest, s).ActiveAt()) {
			s.Latest = &other
		}
	}
}

func (s Status) unused() bool { return s.State == StateIdle && s.Turns == 0 && s.Waiting == 0 }

func statusesOf(subjects []*health.Subject) []Status {
	statuses := make([]Status, len(subjects))
	for i, subject := range subjects {
		statuses[i] = statusOf(subject)
	}
	return statuses
}

func statusOf(s *health.Subject) Status {
	last := s.Summary.Last
	status := Status{
		Name: s.Name, Dir: s.Dir, State: stateAfter(last), Title: s.Summary.Title, PID: s.PID,
		Turns: last.TurnNo, Waiting: s.Summary.Waiting, LastSeq: s.Summary.LastSeq, Problem: s.Damage,
	}
	if last.TurnNo != 0 {
		status.Last = &last
	}
	if s.Definition != nil {
		status.Model, status.Description = s.Definition.Model, s.Definition.Description
	}
	for _, p := range s.Summary.Proposals {
		if p.Spore = s.Name; p.Waits(time.Now()) {
			status.Proposals = append(status.Proposals, p)
		}
	}
	if s.Running {
		status.State, status.Approvals = StateRunning, s.Summary.Approvals
	} else if s.Damage != nil {
		status.State = StateBroken
	}
	return status
}

// stateAfter is the state of a spore with no runner.
func stateAfter(last Turn) State {
	switch reason := last.StopReason; {
	case last.Open():
		return StateCrashed
	case reason == event.Question:
		return StateWaiting
	case reason.IsSoft():
		return StateWrapped
	case reason.IsHard():
		return StateHalted
	case reason == event.Cancelled:
		return StateCancelled
	case reason == event.Failed:
		return StateFailed
	default:
		return StateIdle
	}
}
