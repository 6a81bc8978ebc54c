// Package event is what a spore does, as its record and its followers see it.
// A reader skips events and fields that it does not know.
package event

import (
	"encoding/json"
	"time"
)

// Version is the format of the envelope.
const Version = 1

// Event is one committed event. As JSON, the payload's fields stand beside the envelope's.
type Event struct {
	V   int       `json:"v"`
	Seq int64     `json:"seq"`
	At  time.Time `json:"at"`
	// RunID equals TurnID for the turn's own agent, and differs for a cell.
	RunID  string `json:"runId"`
	TurnID string `json:"turnId"`
	Name   string `json:"event"`
	// Spore is set only in a stream that mixes several spores.
	Spore   string          `json:"spore,omitempty"`
	Payload json.RawMessage `json:"-"`
}

// Payload is the body of one kind of event. Its fields must not clash with the envelope's.
type Payload interface{ EventName() string }

// As decodes the payload if the event is of that kind.
func As[P Payload](e Event) (payload P, ok bool) {
	return payload, e.Name == payload.EventName() && json.Unmarshal(e.Payload, &payload) == nil
}

// OfCell reports whether a sub-agent, and not the turn's own, caused the event.
func (e Event) OfCell() bool { return e.RunID != e.TurnID }

type envelope Event

// MarshalJSON flattens the event.
func (e Event) MarshalJSON() ([]byte, error) {
	head, err := json.Marshal(envelope(e))
	if err != nil || len(e.Payload) <= len("{}") {
		return head, err
	}
	head[len(head)-1] = ','
	return append(head, e.Payload[1:]...), nil
}
