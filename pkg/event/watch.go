package event

// These events are never stored. The code that reads a record adds them.
type (
	// Gap replaces the events numbered From to To, which were deleted under `retain`. Its own Seq is To.
	Gap struct {
		From int64 `json:"from"`
		To   int64 `json:"to"`
	}
	// Reset says that the record was replaced, for example by `spore remake`. Seq starts again after it.
	Reset struct{}
)

// EventName implements Payload.
func (Gap) EventName() string { return "gap" }

// EventName implements Payload.
func (Reset) EventName() string { return "reset" }
