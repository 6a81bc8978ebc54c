package notice

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/address"
	"github.com/spore/spore/pkg/record"
)

// attemptsBeforeNotice is how many attempts may fail before someone is told, which takes about an hour. A delivery is tried for
// three days, which is too long to stay silent.
const attemptsBeforeNotice = 7

// Attempted records how far a delivery has come. If it is given up or keeps failing, a notice goes to another address.
func Attempted(cfg *config.Config, rec *record.Record, d record.Delivery) error {
	return rec.WriteSynced(func(tx record.Tx) {
		tx.Attempted(d)
		givenUp := d.NextAt.IsZero()
		if !d.DeliveredAt.IsZero() || !givenUp && d.Attempts < attemptsBeforeNotice || strings.HasPrefix(d.Key, record.PingKey) {
			return
		}
		others := func(all address.List) address.List {
			return slices.DeleteFunc(all, func(to string) bool { return to == d.Address })
		}
		owners := others(Owners(cfg, rec.Workspace.Lead().Name))
		if d.Notice != nil { // pass a notice on under the same key, so that two dead addresses cannot pass it back and forth
			tx.PostEach(owners, d)
			return
		}
		to := others(tx.OnFailure(d.TurnNo))
		if len(to) == 0 && d.Origin.Automatic() { // a person or an HTTP caller can see that no answer came
			to = owners
		}
		why := fault.New(fault.Undelivered, "the outcome of turn %d did not reach %s: %s", d.TurnNo, address.Show(d.Address), d.Error).Hint("ticks keep trying")
		if givenUp {
			why = HintResend(why, d)
		}
		tx.PostEach(to, record.Delivery{Key: fmt.Sprintf("%sundelivered:%d:%t", record.NoticeKey, d.DeliveryNo, givenUp), Notice: why, Origin: d.Origin, Source: d.Source})
	})
}

// HintResend gives an error the next step for a delivery that was given up.
func HintResend(why *fault.Error, d record.Delivery) *fault.Error {
	return why.Fix("fix the address or its receiver, and then run `spore address resend %s`", address.Show(d.Address))
}
