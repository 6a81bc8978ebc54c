package record

import (
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/workspace"
)

// CheckCollected returns an error if a batch still has requests at a provider. Only its record can collect their answers, and
// free the money that is reserved for them. A damaged record can do neither, so it passes the check.
func CheckCollected(ws workspace.Workspace) error {
	if !ws.IsBatch() {
		return nil
	}
	var waiting []Submission
	rec, err := Open(ws)
	if err == nil {
		defer rec.Close()
		err = rec.Read(func(tx Tx) { waiting = tx.Submissions() })
	}
	switch {
	case len(waiting) > 0:
		return fault.New(fault.Uncollected, "%s is kept, because it has deferred requests that are not collected", ws.Name).
			Hint("run its spore batch command again to collect them; to abandon them, first cancel them in the provider's console")
	case fault.Is(err, fault.DatabaseUnreadable):
		return nil
	}
	return err
}
