package runner

import (
	"slices"

	"github.com/spore/spore/pkg/record"
)

// omitFiltered removes from the context a turn that a provider's content filter refused. Otherwise every later turn would be
// refused too. If the turn before was refused as well, the cause may be older, so one more turn is removed.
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
