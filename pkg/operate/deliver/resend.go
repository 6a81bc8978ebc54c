package deliver

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/protocol/address"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// Revive makes an address's given-up deliveries pending again. shown is the address as address.Show writes it. Revive
// returns the spores and conversations that have something to send there. It goes on past a record that cannot be read.
func Revive(home, shown string) (owing []workspace.Workspace, err error) {
	all, err := workspace.ListAll(home)
	for _, ws := range all {
		if summary, unknown := record.Summarize(ws); unknown == nil && !summary.Concerns {
			continue
		}
		owes, failed := revive(ws, shown)
		if err = cmp.Or(err, failed); owes {
			owing = append(owing, ws)
		}
	}
	return owing, err
}

func revive(ws workspace.Workspace, shown string) (owes bool, err error) {
	rec, err := record.Open(ws)
	if err != nil {
		return false, err
	}
	defer rec.Close()
	err = rec.WriteSynced(func(tx record.Tx) {
		// Leave out pings: a late ping would report success for a time when the schedule may have been failing.
		owed := slices.DeleteFunc(tx.Undelivered(), func(d record.Delivery) bool {
			return address.Show(d.Address) != shown || strings.HasPrefix(d.Key, record.PingKey)
		})
		for _, d := range owed {
			d.NextAt, owes = tx.Now, true
			tx.Attempted(d)
		}
	})
	return owes && err == nil, err
}
