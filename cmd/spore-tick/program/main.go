// Package program is the code of spore-tick. It is a package so that several programs can share one installed file.
package program

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/version"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/clock"
	"github.com/spore/spore/pkg/operate/deliver"
	"github.com/spore/spore/pkg/operate/dispatch"
	"github.com/spore/spore/pkg/operate/service"
	"github.com/spore/spore/pkg/operate/tick"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
	"github.com/spore/spore/pkg/ui/logs"
)

const description = `Run the schedules that are due, and send the answers that wait for delivery.
Run it every minute, from a timer or from cron:

  spore service enable --now tick
  spore service crontab`

type tickCmd struct {
	Deliver string           `placeholder:"NAME" help:"Only attempt this spore's pending deliveries, all of them and at once."`
	Release string           `placeholder:"NAME" help:"Only start this spore's waiting work and delayed webhooks."`
	Home    string           `placeholder:"DIR" type:"path" help:"A directory of spores other than the configured one."`
	Now     time.Time        `placeholder:"TIME" help:"Act as if it were this time, such as 2031-10-01T09:00:00Z. The slots up to that time will not run again."`
	JSON    bool             `name:"json" help:"Print JSON lines."`
	New     bool             `hidden:""`
	Test    string           `hidden:""`
	Resend  string           `hidden:""`
	ForUnit bool             `hidden:""`
	Version kong.VersionFlag `help:"Print the version."`

	failed bool
}

// Main runs spore-tick, and ends the process.
func Main() {
	logs.Start("spore-tick")
	if len(os.Args) > 1 && os.Args[1] == service.StayFlag {
		status, err := service.Stay(os.Args[0], os.Args[2:])
		if err != nil {
			cli.Exit("spore-tick", err, false)
		}
		os.Exit(status)
	}
	var flags tickCmd
	_, err := cli.Parse("spore-tick", description, &flags, os.Args[1:], kong.Vars{"version": version.String()})
	if err == nil {
		err = flags.run(context.Background())
	}
	if err == nil && flags.failed {
		err = cli.Failed
	}
	cli.Exit("spore-tick", err, flags.JSON)
}

func (t *tickCmd) run(ctx context.Context) error {
	if t.ForUnit {
		return t.printUnitArgs()
	}
	host, err := spore.Open()
	if err == nil {
		err = deliver.AdoptProxy(host.Config)
	}
	if err != nil {
		return err
	}
	host.Config.Home = cmp.Or(t.Home, host.Config.Home)
	if t.Test != "" {
		return t.testAddress(ctx, host.Config)
	}
	if t.Release != "" {
		_, err := dispatch.Release(ctx, host, t.Release)
		return err
	}
	courier := deliver.Courier{Config: host.Config, Senders: senders(), Now: func() time.Time { return cmp.Or(t.Now, time.Now()) }}
	if t.Resend != "" {
		return t.resend(ctx, courier)
	}
	if t.Deliver == "" {
		tick.CheckHooks(host, tick.Options{Now: t.Now, Tell: t.print})
		return tick.Run(ctx, host, tick.Options{Now: t.Now, Tell: t.print,
			Deliver: func(ctx context.Context, ws workspace.Workspace) ([]record.Delivery, error) {
				return courier.Drain(ctx, ws, deliver.Due)
			},
		})
	}
	ws, err := host.Workspace(t.Deliver)
	if err != nil {
		return err
	}
	scope := deliver.All
	if t.New {
		scope = deliver.New
	}
	tried, err := courier.Drain(ctx, ws, scope)
	for _, d := range tried {
		t.print(tick.Attempted(ws, d))
		t.failed = t.failed || d.DeliveredAt.IsZero()
	}
	return err
}

func (t *tickCmd) printUnitArgs() error {
	if t.Deliver != "" || t.Release != "" || t.Test != "" || t.Resend != "" || !t.Now.IsZero() {
		return fault.New(fault.Usage, "a timer's ticks take only --home and --json")
	}
	return cli.JSON(service.Args(t.JSON, "--home", t.Home))
}

func (t *tickCmd) print(ticked clock.Ticked) {
	t.failed = t.failed || ticked.NeedsPerson()
	if t.JSON {
		_ = cli.JSON(ticked)
		return
	}
	if logs.Structured() {
		logTicked(ticked)
		return
	}
	line := strings.TrimSpace(ticked.Spore+" "+ticked.Subject) + ": " + string(ticked.Action)
	if !ticked.Due.IsZero() {
		line += " " + ticked.Due.Format(time.RFC3339)
	}
	if ticked.Detail != "" {
		line += ": " + ticked.Detail
	}
	out := os.Stdout
	if ticked.NeedsPerson() {
		out = os.Stderr // cron mails stderr
	}
	fmt.Fprintln(out, plain.Line(line, 1000))
}

func logTicked(ticked clock.Ticked) {
	log := slog.With("spore", ticked.Spore, "subject", ticked.Subject, "detail", ticked.Detail)
	if !ticked.Due.IsZero() {
		log = log.With("due", ticked.Due)
	}
	if ticked.NeedsPerson() {
		log.Error(string(ticked.Action))
	} else {
		log.Info(string(ticked.Action))
	}
}
