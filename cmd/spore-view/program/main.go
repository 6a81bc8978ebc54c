// Package program is the code of spore-view. It is a package so that several programs can share one installed file.
package program

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/spore/spore/pkg/base/version"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/launch"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/operate/webhook"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/api"
	"github.com/spore/spore/pkg/ui/cli"
	"github.com/spore/spore/pkg/ui/logs"
	"github.com/spore/spore/pkg/ui/view"
)

const description = `Serve a local, read-only page that shows what spores are doing, and print its address.

  spore view
  ssh -tL 8743:127.0.0.1:8743 server spore view --listen 8743`

type grammar struct {
	Name    string           `arg:"" optional:"" help:"The spore that the address opens."`
	Listen  string           `default:"0" placeholder:"ADDRESS" help:"A port, or a loopback address and port. The default is any free port."`
	JSON    bool             `name:"json" help:"Print JSON."`
	Version kong.VersionFlag `help:"Print the version."`
}

// Main runs spore-view, and ends the process.
func Main() {
	logs.Start("spore-view")
	var flags grammar
	_, err := cli.Parse("spore-view", description, &flags, os.Args[1:], kong.Vars{"version": version.String()})
	if err == nil {
		err = flags.run()
	}
	cli.Exit("spore-view", err, flags.JSON)
}

func (g *grammar) run() error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	host, err := spore.Open()
	if err != nil {
		return err
	}
	place := ""
	if g.Name != "" {
		ws, err := host.Workspace(g.Name)
		if err != nil {
			return err
		}
		place = "#spore=" + ws.Name
	}
	address, err := api.Loopback(g.Listen)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fault.New(fault.Usage, "%w", err).Hint("give another port with --listen, or none")
	}
	launcher, err := launch.StartReadOnlyLauncher(host.Config.Home)
	if err != nil {
		return err
	}
	defer launcher.Close()
	if err := lookup.KeepOnlyRecords(host.Config, ""); err != nil {
		return err
	}
	token := webhook.NewSecret()
	url := fmt.Sprintf("http://%s/%s/%s", listener.Addr(), token, place)
	if g.JSON {
		err = cli.JSON(map[string]string{"url": url})
	} else {
		_, err = fmt.Println(url)
	}
	if err != nil {
		return err
	}
	return view.Serve(ctx, listener, host, launcher, token)
}
