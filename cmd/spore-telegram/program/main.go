// Package program is the code of spore-telegram. It is a package so that several programs can share one installed file.
package program

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/spore/spore/pkg/base/version"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/deliver"
	"github.com/spore/spore/pkg/operate/service"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
	"github.com/spore/spore/pkg/ui/logs"
	"github.com/spore/spore/pkg/ui/telegram"
	"github.com/spore/spore/pkg/ui/telegram/botstate"
)

const description = `Connect Telegram chats to spores.

  spore telegram add family q3     # pair a chat with q3, through a bot that you call family
  spore telegram                   # serve every bot`

type verbs struct {
	JSON    bool             `name:"json" help:"Print JSON."`
	Version kong.VersionFlag `help:"Print the version."`
	Serve   serve            `cmd:"" default:"withargs" help:"Serve bots until a signal comes. This is the default."`
	Add     add              `cmd:"" help:"Pair a chat with a spore. You send a code from the chat."`
	Ls      ls               `cmd:"" help:"List the chats, and the state of their bots."`
	Rm      rm               `cmd:"" help:"Remove a chat's pairing."`
}

// Main runs spore-telegram, and ends the process.
func Main() {
	logs.Start("spore-telegram")
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	var flags verbs
	parsed, err := cli.Parse("spore-telegram", description, &flags, os.Args[1:], kong.Vars{"version": version.String()},
		kong.BindSingletonProvider(open), kong.BindTo(ctx, (*context.Context)(nil)))
	if err == nil {
		err = parsed.Run(&flags)
	}
	stop()
	cli.Exit("spore-telegram", err, flags.JSON)
}

func open() (*spore.Host, error) {
	host, err := spore.Open()
	if err != nil {
		return nil, err
	}
	return host, deliver.AdoptProxy(host.Config)
}

type serve struct {
	ForUnit bool     `hidden:""`
	Bots    []string `arg:"" optional:"" name:"bot" help:"The bots. The default is all."`
}

func (v *serve) Run(ctx context.Context, flags *verbs, host *spore.Host) error {
	known := host.Config.BotNames()
	unknown := slices.ContainsFunc(v.Bots, func(name string) bool { return !slices.Contains(known, name) })
	if v.ForUnit && !unknown {
		return cli.JSON(append(service.Args(flags.JSON), v.Bots...))
	}
	if len(v.Bots) == 0 {
		v.Bots = known
	}
	if len(known) == 0 || unknown {
		return fault.New(fault.NotFound, "there is no such bot").Hint("spore telegram add BOT SPORE makes one, and spore telegram ls lists them")
	}
	states := botstate.Root(host.Config.StateDir)
	if err := os.MkdirAll(states, 0o700); err != nil {
		return err
	}
	gone, err := host.Confine(spore.ConfineOptions{Network: true, Paths: []string{states}, Files: []string{config.BotFiles}})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	lost := errors.New("the process that starts turns has died, so no turn can start")
	go func() {
		<-gone
		cancel(lost)
	}()
	var pollers sync.WaitGroup
	for _, name := range v.Bots {
		pollers.Go(func() {
			bot, err := config.ReadBot(host.ServerFile, name)
			if err == nil {
				err = (&telegram.Poller{Host: host, Bot: bot, Log: logs.Infof}).Run(ctx)
			}
			if err != nil {
				logs.Error(err)
			}
		})
	}
	switch pollers.Wait(); {
	case ctx.Err() == nil:
		return cli.Refused // each bot's error has been logged already
	case errors.Is(context.Cause(ctx), lost):
		return lost
	}
	return nil
}
