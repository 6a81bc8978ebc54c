// Command spore-tui talks to a spore on a terminal screen, and shows its turns as they run.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/version"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/tui"
	"github.com/spore/spore/pkg/ui/cli"
)

const description = `Talk to a spore on a terminal screen, and watch its turns as they run.

  spore tui q3
  spore tui --mode ask`

type flags struct {
	Name     string           `arg:"" optional:"" help:"The spore. The default is the current directory's, or else the last one opened."`
	Mode     spore.Mode       `placeholder:"MODE" help:"What turns may do without asking: read-only, ask or write."`
	Continue bool             `short:"c" help:"Open the spore's conversation that was last on a screen, in place of its main one."`
	Version  kong.VersionFlag `help:"Print the version."`
}

func main() {
	var given flags
	_, err := cli.Parse("spore-tui", description, &given, os.Args[1:], kong.Vars{"version": version.String()})
	if err == nil {
		err = given.run()
	}
	cli.Exit("spore-tui", err, false)
}

func (f *flags) run() error {
	if !cli.IsScreen() {
		return fault.New(fault.Usage, "stdin and stdout must be a terminal that can move its cursor").Hint("spore send works anywhere")
	}
	host, err := spore.Open()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	left, err := tui.Run(ctx, host, tui.Options{Spore: f.Name, Continue: f.Continue, Mode: f.Mode})
	if left.Unsent != "" {
		fmt.Fprintf(os.Stderr, "not sent:\n%s\n", plain.Text(left.Unsent))
	}
	if left.Running {
		cli.Notef("%[1]s runs on; spore tui %[1]s returns to it, and spore stop %[1]s ends it", left.Spore)
	}
	if err == nil && ctx.Err() != nil {
		return cli.Failed
	}
	return err
}
