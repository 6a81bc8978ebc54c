package protocol

import (
	"time"

	"github.com/spore/spore/pkg/protocol/message"
)

// spore-agent starts inside the sandbox with two connections. Descriptor 3 leads to the runner, and descriptor 4 to the sandbox,
// which runs its commands. These are all the methods that it may call on the runner.
const (
	// AgentStart gives a Setup.
	AgentStart = "start"
	// AgentRound asks for the model's next tool calls, and gives a Round.
	AgentRound = "round"
	// AgentBegin takes a CallNo just before the call runs, and gives a Permit.
	AgentBegin = "begin"
	// AgentEnd is a notification with the ToolResult of a permitted call.
	AgentEnd = "end"
	// AgentOutput is a notification with a ToolOutput.
	AgentOutput = "output"
	// AgentSeen takes the absolute path of a file, and gives a Seen.
	AgentSeen = "seen"
)

// Setup describes where the agent runs. Paths are absolute, and are the same inside the sandbox as outside.
type Setup struct {
	Workspace string `json:"workspace"`
	// Dir is where commands start and where relative paths begin.
	Dir string `json:"dir"`
	// Calls is this run's directory for call records and for streams that a call does not name.
	Calls string `json:"calls"`
	// Writable is what write, edit and wsexec may change, besides /tmp.
	Writable []string `json:"writable"`
	// Env is the whole environment of a command.
	Env []string `json:"env"`
	// MaxOutput limits each stream of a command, in bytes.
	MaxOutput int64 `json:"maxOutput"`
	// Images is how many images and PDFs read may take in during the run, and ImageBytes the size of each.
	Images     int   `json:"images"`
	ImageBytes int64 `json:"imageBytes"`
	// Schedules lets write and edit refuse at once a schedule that a tick would refuse later.
	Schedules ScheduleTerms `json:"schedules"`
}

// Round is the tool calls of one reply. With Done, the run is over.
type Round struct {
	Calls []ToolCall `json:"calls,omitempty"`
	// First, if set, is the Permit for the first call, so that the agent need not ask with AgentBegin. The first call can always
	// start at once.
	First *Permit `json:"first,omitempty"`
	Done  bool    `json:"done,omitempty"`
}

// CallNo counts a run's tool calls from 1.
type CallNo int

// ToolCall is a call as the runner has recorded it.
type ToolCall struct {
	No CallNo `json:"no"`
	message.Call
}

// Permit is the runner's decision on a call. The runner itself records the result of a call that it refuses.
type Permit struct {
	Refused bool `json:"refused,omitempty"`
	// Env is added to the environment of this call's command. It has the call's token, and the variables that contain the token.
	Env []string `json:"env,omitempty"`
}

// Outcome is how a tool call ended.
type Outcome string

// The outcomes.
const (
	OK       Outcome = "ok"
	Exited   Outcome = "exit"    // a non-zero exit status, or a file tool's failure
	Killed   Outcome = "killed"  // by a limit
	Signaled Outcome = "signal"  // by anything else
	NoSpawn  Outcome = "spawn"   // the command could not start
	Refused  Outcome = "refused" // bad arguments, or not permitted
)

// ToolResult is what a call did.
type ToolResult struct {
	No CallNo `json:"no"`
	// Text and Media are what the model sees.
	Text    string          `json:"text"`
	Media   []message.Media `json:"media,omitempty"`
	Outcome Outcome         `json:"outcome"`
	// Error is one line, for people, on a call that is not OK.
	Error   string `json:"error,omitempty"`
	Exit    *int   `json:"exit,omitempty"`
	OutPath string `json:"outPath,omitempty"`
	ErrPath string `json:"errPath,omitempty"`
	// Digest is the same for two calls whose results differ only in their number, paths and timing.
	Digest string `json:"digest,omitempty"`
	// Record is the call's full record as JSON: the text of its file under Calls.
	Record string `json:"record,omitempty"`
	// Seen is the file that the call read or wrote.
	Seen *Seen `json:"seen,omitempty"`
}

// Seen is what a model knows of a file.
type Seen struct {
	Path string `json:"path"`
	// Version identifies the content that the model last read or wrote. It is empty if the model has done neither.
	Version string `json:"version,omitempty"`
	// Encoding is the encoding that the model named when it read the file.
	Encoding string `json:"encoding,omitempty"`
	// Since is set if the file is in a lent directory and Version is empty. A command may have shown the model the file at any
	// time after Since.
	Since time.Time `json:"since,omitzero"`
}

// MaxToolOutput is the most bytes of output in one ToolOutput. Replacing bytes that are not UTF-8 may triple that size.
const MaxToolOutput = 2 << 10

// ToolOutput is the latest whole lines of a running command. Skipped says that some before them were left out.
type ToolOutput struct {
	No      CallNo `json:"no"`
	Text    string `json:"text"`
	Skipped bool   `json:"skipped,omitempty"`
}
