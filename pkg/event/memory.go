package event

// Recall is a search of the spore's memory that found something or had a problem.
type Recall struct {
	// CallNo is the tool call that ran $SPORE_RECALL. It is zero for the automatic search before a turn.
	CallNo  int      `json:"callNo,omitempty"`
	Anchors []string `json:"anchors,omitempty"`
	// Problems say what kept the search from being complete.
	Problems []string `json:"problems,omitempty"`
}

// EventName implements Payload.
func (Recall) EventName() string { return "recall" }
