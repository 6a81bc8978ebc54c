// Package event defines the events that a spore records as it works, such as the start of a turn or of a tool call. Use [As] to
// decode one:
//
//	if end, ok := event.As[event.ToolEnd](e); ok {
//		fmt.Println(end.Result)
//	}
//
// Later releases may add events and fields, so a reader should skip those that it does not know.
package event

import (
	"encoding/json"
	"time"
)

// Version is the format number of the fields that all events share.
const Version = 1

// Event is one step in a spore's record. In JSON it is one flat object, with the fields below and those of its payload.
type Event struct {
	V   int       `json:"v"`
	Seq int64     `json:"seq"`
	At  time.Time `json:"at"`
	// RunID says which agent caused the event. It equals TurnID for the turn's own agent, and differs for a sub-agent.
	RunID  string `json:"runId"`
	TurnID string `json:"turnId"`
	Name   string `json:"event"`
	// Spore is set only in a stream that mixes several spores.
	Spore   string          `json:"spore,omitempty"`
	Payload json.RawMessage `json:"-"`
}

// Payload is the data of one kind of event. Its JSON fields must not have the same names as those of Event.
type Payload interface{ EventName() string }

// As decodes the payload of e. It returns false if e is another kind of event.
func As[P Payload](e Event) (payload P, ok bool) {
	return payload, e.Name == payload.EventName() && json.Unmarshal(e.Payload, &payload) == nil
}

// OfCell reports whether the event comes from a sub-agent.
func (e Event) OfCell() bool { return e.RunID != e.TurnID }

type envelope Event

// MarshalJSON writes the event and its payload as one flat object.
func (e Event) MarshalJSON() ([]byte, error) {
	head, err := json.Marshal(envelope(e))
	if err != nil || len(e.Payload) <= len("{}") {
		return head, err
	}
	head[len(head)-1] = ','
	return append(head, e.Payload[1:]...), nil
}
