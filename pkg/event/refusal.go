package event

// Refusal says that something other than a tool call was not allowed, such as a third-party agent's request or a project's
// settings.
type Refusal struct {
	What string `json:"what"`
	Why  string `json:"why"`
}

// Suffixes of Refusal.What. IsUnpriced marks a model with no price, and IsLeftOut a file that the model is not shown.
const (
	IsUnpriced = " is unpriced"
	IsLeftOut  = " is left out"
)

// EventName implements Payload.
func (Refusal) EventName() string { return "refusal" }
