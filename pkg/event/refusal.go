package event

// Refusal is something other than a tool call that was not allowed: a third-party agent's request, or a project's settings.
type Refusal struct {
	What string `json:"what"`
	Why  string `json:"why"`
}

// These end the What of a Refusal that is about a model with no price, or about a file that the model is not shown.
const (
	IsUnpriced = " is unpriced"
	IsLeftOut  = " is left out"
)

// EventName implements Payload.
func (Refusal) EventName() string { return "refusal" }
