// Command spore-tick fires the schedules that are due, and makes the deliveries that are owed.
package main

import (
	"cmp"
	"context"
	"os"

	"github.com/spore/spore/pkg/cli"
	"github.com/spore/spore/pkg/deliver"
	"github.com/spore/spore/pkg/spore"
)

type tick struct {
	Deliver string `placeholder:"NAME" required:"" help:"Only attempt this spore's pending deliveries, all of them and now."`
	Home    string `placeholder:"DIR" help:"A directory of spores other than the configured one."`
}

func main() {
	var flags tick
	_, err := cli.Parse("spore-tick", "Make the deliveries that are owed.", &flags, os.Args[1:])
	if err == nil {
		err = flags.run()
	}
	cli.Exit("spore-tick", err, false)
}

func (t *tick) run() error {
	host, err := spore.Open()
	if err != nil {
		return err
	}
	host.Config.Home = cmp.Or(t.Home, host.Config.Home)
	ws, err := host.Workspace(t.Deliver)
	if err == nil {
		_, err = deliver.Courier{Config: host.Config, Senders: senders()}.Drain(context.Background(), ws, deliver.All)
	}
	return err
}
