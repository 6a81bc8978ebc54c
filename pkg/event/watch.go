package event

// These events come from the reader of a record, and are never in one.
type (
	// Gap stands in for the events From to To, which `retain` has pruned. Its own Seq is To.
	Gap struct {
		From int64 `json:"from"`
		To   int64 `json:"to"`
	}
	// Reset says that the record was replaced, as by `spore remake`, and that Seq starts again.
	Reset struct{}
)

// EventName implements Payload.
func (Gap) EventName() string { return "gap" }

// EventName implements Payload.
func (Reset) EventName() string { return "reset" }
