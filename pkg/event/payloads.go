package event

import (
	"strings"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

// StopReason says why a turn or a sub-agent ended.
type StopReason string

// The stop reasons that do not come from a limit. For the others, see Dimension.Soft and Dimension.Hard.
const (
	Answer    StopReason = "answer"
	Question  StopReason = "question"
	Quiet     StopReason = "quiet"
	Cancelled StopReason = "cancelled"
	Failed    StopReason = "error"
)

// Dimension is a kind of limit.
type Dimension string

// The kinds of limit. Progress has only a soft limit, and Spend only a hard one.
const (
	Rounds   Dimension = "rounds"
	Cost     Dimension = "cost"
	Wall     Dimension = "wall"
	Progress Dimension = "progress"
	Spend    Dimension = "spend"
)

// Soft returns the stop reason of an agent that answered after this limit made it wrap up.
func (d Dimension) Soft() StopReason { return StopReason("soft:" + d) }

// Hard returns the stop reason of an agent that was stopped at this limit.
func (d Dimension) Hard() StopReason { return StopReason("hard:" + d) }

// IsSoft reports whether the agent answered at a soft limit.
func (r StopReason) IsSoft() bool { return strings.HasPrefix(string(r), "soft:") }

// IsHard reports whether the agent was stopped at a hard limit.
func (r StopReason) IsHard() bool { return strings.HasPrefix(string(r), "hard:") }

// Concluded reports whether the agent finished by itself, without reaching any limit.
func (r StopReason) Concluded() bool { return r == Answer || r == Question || r == Quiet }

type (
	// TurnStart opens a turn. Confinement is a sandbox.Mode.
	TurnStart struct {
		TurnNo      int64  `json:"turnNo"`
		Model       string `json:"model,omitempty"`
		Confinement string `json:"confinement"`
	}
	// Queued says that the turn is waiting, because the machine already runs as many turns as it may.
	Queued struct {
		Slots int `json:"slots"`
	}
	// Throttled says that a model call waits for about WaitMs, because the model is at its provider's rate limit.
	Throttled struct {
		Model  string `json:"model"`
		WaitMs int64  `json:"waitMs"`
	}
	// InboxRead says that the messages up to number InboxTo were added to the conversation.
	InboxRead struct {
		InboxTo int64 `json:"inboxTo"`
	}
	// Interject says that new messages were added to the conversation in the middle of a turn.
	Interject struct {
		Round int `json:"round"`
	}
	// Round begins a model call. Index counts from 1.
	Round struct {
		Index int `json:"index"`
	}
	// Stream is the next piece of a reply that is still arriving.
	Stream message.Delta
	// Retry says that the model call starts again. Discard the Stream events of this round so far.
	Retry protocol.Retry
	// Usage is one request to a provider. Cost is in dollars.
	Usage struct {
		Model string `json:"model"`
		message.Usage
		Cost      float64 `json:"cost"`
		Estimated bool    `json:"estimated,omitempty"`
		Unpriced  bool    `json:"unpriced,omitempty"`
		ElapsedMs int64   `json:"elapsedMs"`
	}
	// ToolStart is a tool call that is about to run. Args is JSON text, as the model wrote it.
	ToolStart struct {
		Name     string `json:"name"`
		Args     string `json:"args"`
		CallID   string `json:"callId"`
		CallNo   int    `json:"callNo"`
		Title    string `json:"title"`
		Category string `json:"category"`
		Detail   string `json:"detail,omitempty"`
	}
	// ToolOutput is the latest lines that a running command printed. Skipped says that some earlier output was left out. The
	// record keeps Text only for a while, and never after the call's ToolEnd.
	ToolOutput struct {
		CallNo  int    `json:"callNo"`
		Text    string `json:"text,omitempty"`
		Skipped bool   `json:"skipped,omitempty"`
	}
	// ToolEnd says that a tool call has ended. Result is the beginning of the result that the model received.
	ToolEnd struct {
		Name       string           `json:"name"`
		CallID     string           `json:"callId"`
		CallNo     int              `json:"callNo"`
		DurationMs int64            `json:"durationMs"`
		Outcome    protocol.Outcome `json:"outcome"`
		Error      string           `json:"error,omitempty"`
		Result     string           `json:"result"`
	}
	// ToolBlock is a call that the runner refused.
	ToolBlock struct {
		Name   string `json:"name"`
		CallID string `json:"callId"`
		Reason string `json:"reason"`
	}
	// Heartbeat shows that a turn with no other events is still running. Phase is what it waits for: "model" or "tool".
	Heartbeat struct {
		Phase     string `json:"phase"`
		ElapsedMs int64  `json:"elapsedMs"`
		Tool      string `json:"tool,omitempty"`
	}
	// Wrap says that the agent was told to wrap up, which is to answer with what it has.
	Wrap struct {
		Dimension Dimension `json:"dimension"`
	}
	// Unwrap says that a limit was raised. The new limits are in rounds, dollars or milliseconds.
	Unwrap struct {
		Dimension Dimension `json:"dimension"`
		Soft      float64   `json:"soft"`
		Hard      float64   `json:"hard"`
	}
	// CompactionStarted says that the context is being summarised.
	CompactionStarted struct {
		Tokens int64 `json:"tokens"`
	}
	// Compaction says that a summary replaced the entries before FirstKeptIndex in the context.
	Compaction struct {
		SummaryChars   int   `json:"summaryChars"`
		FirstKeptIndex int64 `json:"firstKeptIndex"`
	}
	// CompactionFailed says that no summary could be made. The old entries are removed from the context anyway, and a marker
	// takes their place.
	CompactionFailed struct {
		Why string `json:"why"`
	}
	// Rejected says that a reply was not accepted as the answer, and that the model is asked again.
	Rejected struct {
		Why string `json:"why"`
	}
	// Deliverables lists the files in data/out that the turn changed. More counts those that the list leaves out.
	Deliverables struct {
		Files []File `json:"files"`
		More  int    `json:"more,omitempty"`
	}
	// Complete says that an agent has finished. The turn's own agent has one, and so does each sub-agent.
	Complete struct {
		Output     string        `json:"output"`
		Usage      message.Usage `json:"usage"`
		Rounds     int           `json:"rounds"`
		StopReason StopReason    `json:"stopReason"`
		Because    string        `json:"because,omitempty"`
	}
	// TurnEnd says that the turn is over. It is stored in the same transaction as the turn's result.
	TurnEnd struct {
		TurnNo     int64      `json:"turnNo"`
		StopReason StopReason `json:"stopReason"`
		Concluded  bool       `json:"concluded"`
		Error      fault.Type `json:"error,omitempty"`
		Detail     string     `json:"detail,omitempty"`
		Rounds     int        `json:"rounds"`
		OwnUSD     float64    `json:"ownUsd"`
		TreeUSD    float64    `json:"treeUsd"`
		Settled    bool       `json:"settled"`
		InboxFrom  int64      `json:"inboxFrom"`
		InboxTo    int64      `json:"inboxTo"`
	}
)

// Shown returns the text to display, with a line that marks any skipped output.
func (o ToolOutput) Shown() string {
	if o.Skipped && o.Text != "" {
		return "…\n" + o.Text
	}
	return o.Text
}

// File is a file that came with a message or that a turn made. Path is relative to the workspace.
type File struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
	MIME  string `json:"mime,omitempty"`
}
