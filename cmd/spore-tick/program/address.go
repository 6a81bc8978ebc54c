package program

import (
	"cmp"
	"context"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/deliver"
	"github.com/spore/spore/pkg/operate/deliver/services"
	"github.com/spore/spore/pkg/operate/tick"
	"github.com/spore/spore/pkg/protocol/address"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/ui/cli"
)

// testAddress carries out spore address test. Nothing is recorded, so it may show the receiver's own words.
func (t *tickCmd) testAddress(ctx context.Context, cfg *config.Config) error {
	if _, err := cfg.Address(t.Test); err != nil {
		return err
	}
	err := services.ToName(ctx, &deliver.Parcel{
		Delivery: record.Delivery{Address: t.Test, At: time.Now(), Origin: record.Person}, Config: cfg,
		Workspace: workspace.Workspace{Name: "spore"}, Text: "This is a test of the address `" + t.Test + "`.",
	})
	if err != nil {
		failure := fault.New(fault.Undelivered, "nothing has reached %s: %v", t.Test, err)
		if words := plain.Line(services.Words(err), 500); words != "" {
			failure = failure.Hint("it said: %s", words)
		}
		return cli.WithStatus(failure, cli.Failed)
	}
	if t.JSON {
		return cli.JSON(map[string]string{"delivered": t.Test})
	}
	cli.Notef("%s has received the message", t.Test)
	return nil
}

// resend makes one more attempt at everything that has not reached an address.
func (t *tickCmd) resend(ctx context.Context, courier deliver.Courier) error {
	shown := address.Show(t.Resend)
	if address.IsName(shown) {
		if _, err := courier.Config.Address(shown); err != nil {
			return err
		}
	}
	owing, err := deliver.Revive(courier.Config.Home, shown)
	if err == nil && len(owing) == 0 {
		cli.Notef("nothing is waiting to be sent to %s", shown)
	}
	courier.Only = func(to string) bool { return address.Show(to) == shown }
	for _, ws := range owing {
		tried, failed := courier.Drain(ctx, ws, deliver.All)
		err = cmp.Or(err, failed)
		for _, d := range tried {
			t.print(tick.Attempted(ws, d))
			t.failed = t.failed || d.DeliveredAt.IsZero()
		}
	}
	return err
}
