package price

import (
	"slices"
	"strings"
)

// Effort is how hard a model reasons. The empty one leaves that to the provider.
type Effort string

// NoEffort turns reasoning off.
const NoEffort Effort = "none"

// Efforts are all the levels, from the least.
var Efforts = []string{string(NoEffort), "minimal", "low", "medium", "high", "xhigh", "max"}

// Reasons reports whether the model is known to be able to reason.
func (m Model) Reasons() bool { return m.Efforts != "" && m.Efforts != string(NoEffort) }

// Nearest gives the lowest of the model's levels that reaches the one asked for, or else its highest. A model whose levels are not
// known is taken to have them all.
func (m Model) Nearest(asked Effort) Effort {
	nearest := asked
	for level := range strings.FieldsSeq(m.Efforts) {
		if nearest = Effort(level); slices.Index(Efforts, level) >= slices.Index(Efforts, string(asked)) {
			break
		}
	}
	return nearest
}
