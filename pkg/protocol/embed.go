package protocol

import "github.com/spore/spore/pkg/fault"

// BrokerEmbed takes an EmbedCall on a run's connection, and gives an EmbedResult. It may run beside a model call.
const BrokerEmbed = "embed"

// EmbedCall asks for a vector for each text. Its route is not among the run's, so that no agent can call it.
type EmbedCall struct {
	Route    Route    `json:"route"`
	Texts    []string `json:"texts"`
	Ceilings Ceilings `json:"ceilings"`
	// Deadline is in Unix milliseconds.
	Deadline int64 `json:"deadline"`
}

// EmbedResult is vectors of one length, in the order of the texts, or a Failure. Either may have cost something.
type EmbedResult struct {
	Vectors [][]float32  `json:"vectors,omitempty"`
	Failure *fault.Error `json:"failure,omitempty"`
	Charges []Charge     `json:"charges,omitempty"`
}
