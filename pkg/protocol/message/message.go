// Package message is a conversation in a form that belongs to no provider.
//
// Whatever must come back byte for byte is held as a string, because JSON
// objects lose their key order on the way between processes.
package message

// Role says who a message is from.
type Role string

// The roles. The system prompt is not a message.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	ToolRole  Role = "tool"
)

// Message is one entry of a conversation. Every Call is answered by one ToolRole message, in order,
// before any other message. User messages may follow one another.
type Message struct {
	Role  Role    `json:"role"`
	Text  string  `json:"text,omitempty"`
	Media []Media `json:"media,omitempty"`

	Thinking string `json:"thinking,omitempty"`
	Calls    []Call `json:"calls,omitempty"`
	// Model is the provider/id that wrote an assistant message.
	Model string `json:"model,omitempty"`
	// Native is the reply in its provider's own JSON, signed reasoning included. It is replayed
	// to Model alone. The runner clears it once anything before it in the context has changed.
	Native string `json:"native,omitempty"`

	CallID string `json:"callId,omitempty"`
	Failed bool   `json:"failed,omitempty"`
}

// NotePrefix marks spore's own words, so that the model does not take them for the user's.
const NotePrefix = "[spore] "

// Media is an image or a PDF.
type Media struct {
	Name string `json:"name,omitempty"`
	MIME string `json:"mime"`
	Data []byte `json:"data"`
}

// Call is a model's request to run a tool. Args is the model's own text, which may not be valid JSON.
type Call struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Args string `json:"args"`
}

// Tool is what a model is told about a tool. Schema is a JSON Schema.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Schema      string `json:"schema"`
}

// Stop says why a model ended its reply.
type Stop string

// The ways a reply ends. Only a Complete one contains tool calls.
const (
	Complete  Stop = "complete"
	Truncated Stop = "truncated"
	Refused   Stop = "refused"
	// Malformed is a reply with a call that could not be made: its markup was in the text, or its server dropped it.
	Malformed Stop = "malformed"
)

// Delta is a piece of a reply as it streams.
type Delta struct {
	Kind DeltaKind `json:"kind"`
	Text string    `json:"delta"`
}

// DeltaKind tells an answer's text from reasoning.
type DeltaKind string

// The kinds of streamed text.
const (
	MessageDelta  DeltaKind = "message"
	ThinkingDelta DeltaKind = "thinking"
)

// Usage counts tokens in classes that do not overlap, so that a cost is a plain sum of products.
type Usage struct {
	Input        int64 `json:"input"`
	Output       int64 `json:"output"`
	Thinking     int64 `json:"thinking"`
	CacheRead    int64 `json:"cacheRead"`
	CacheWrite   int64 `json:"cacheWrite"`
	CacheWrite1h int64 `json:"cacheWrite1h,omitempty"`
}

// Prompt is all the input, cached or not.
func (u Usage) Prompt() int64 { return u.Input + u.CacheRead + u.CacheWrite + u.CacheWrite1h }

// Plus adds two usages.
func (u Usage) Plus(v Usage) Usage {
	return Usage{
		u.Input + v.Input, u.Output + v.Output, u.Thinking + v.Thinking,
		u.CacheRead + v.CacheRead, u.CacheWrite + v.CacheWrite, u.CacheWrite1h + v.CacheWrite1h,
	}
}
