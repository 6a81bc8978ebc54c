package runner

import (
	"slices"

	"github.com/spore/spore/pkg/record"
)

// omitFiltered takes a turn that a provider's content filter refused out of the context, where it would
// have every later one refused too. If the turn before met the same end, the cause may be older, so one more goes.
func omitFiltered(tx record.Tx, run record.Run) {
	state := tx.Context(run.CellNo)
	older := run.TurnNo - 1
	for slices.Contains(state.Omitted, older) {
		older--
	}
	if older < run.TurnNo-1 && older > 0 {
		state.Omitted = append(state.Omitted, older)
	}
	state.Omitted = append(state.Omitted, run.TurnNo)
	state.Counted, state.CountedMessages = 0, 0
	tx.SetContext(run.CellNo, state)
}
