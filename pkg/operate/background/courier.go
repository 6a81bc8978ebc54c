package background

import (
	"fmt"
	"os"
	"time"

	"github.com/spore/spore/pkg/record"
)

// StartCourier starts spore-tick to send any pending deliveries, and does not wait for it. That keeps the network code out
// of this binary. If it cannot start, the deliveries stay in the record for the next tick.
func StartCourier(rec *record.Record) {
	var due time.Time
	if rec.Read(func(tx record.Tx) { due = tx.NextDelivery() }) != nil || due.IsZero() {
		return
	}
	if err := StartSibling(nil, "spore-tick", "--deliver", rec.Workspace.Name, "--new", "--home", rec.Workspace.Home); err != nil {
		fmt.Fprintln(os.Stderr, "cannot deliver:", err)
	}
}

// StartRelease starts spore-tick to record how a work item ended, and to send the messages that waited for a turn or a pause
// to end. It reports whether it started the process. If it could not, spore-api or the next tick does that work.
func StartRelease(rec *record.Record) (started bool) {
	var ripe bool
	_ = rec.Read(func(tx record.Tx) {
		due := tx.NextRelease()
		ripe = !due.IsZero() && !due.After(time.Now()) && tx.Free() ||
			tx.TallyWork().Open() > 0 || tx.HasHadWork() && rec.Workspace.IsConversation()
	})
	if !ripe {
		return false
	}
	err := StartSibling(nil, "spore-tick", "--release", rec.Workspace.Name, "--home", rec.Workspace.Home)
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot release:", err)
	}
	return err == nil
}
