package event

// Refusal is something other than a tool call that was not allowed: a third-party agent's request, or a project's settings.
type Refusal struct {
	What string `json:"what"`
	Why  string `json:"why"`
}

// EventName implements Payload.
func (Refusal) EventName() string { return "refusal" }
