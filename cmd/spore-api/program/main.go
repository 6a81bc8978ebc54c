// Package program is the code of spore-api. It is a package so that several programs can share one installed file.
package program

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // for a machine that has no time zone files

	"github.com/alecthomas/kong"

	"github.com/spore/spore/pkg/base/version"
	"github.com/spore/spore/pkg/operate/hook"
	"github.com/spore/spore/pkg/operate/service"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/api"
	"github.com/spore/spore/pkg/ui/cli"
	"github.com/spore/spore/pkg/ui/logs"
)

const description = `Serve spores, and their webhooks, over HTTP on a unix socket or a loopback port.

  TOKEN=$(spore-api add ci 'q*')
  spore-api &
  curl -H "Authorization: Bearer $TOKEN" 127.0.0.1:8742/v1/spores`

type grammar struct {
	JSON    bool             `name:"json" help:"Print JSON."`
	Version kong.VersionFlag `help:"Print the version."`

	Serve   serve   `cmd:"" default:"withargs" help:"Serve until stopped by a signal. This is the default."`
	Add     add     `cmd:"" help:"Add a caller, and print its new token."`
	Rm      remove  `cmd:"" help:"Remove a caller."`
	Check   check   `cmd:"" help:"Check api.json, and print its settings as JSON, without the tokens."`
	OpenAPI openAPI `cmd:"" name:"openapi" help:"Print the OpenAPI document."`
}

// Main runs spore-api, and ends the process.
func Main() {
	logs.Start("spore-api")
	var flags grammar
	parsed, err := cli.Parse("spore-api", description, &flags, os.Args[1:], kong.Vars{"version": version.String()}, kong.BindSingletonProvider(spore.Open))
	if err == nil {
		err = parsed.Run(&flags)
	}
	cli.Exit("spore-api", err, flags.JSON)
}

type serve struct {
	Listen  string `placeholder:"ADDRESS" help:"Listen on this loopback address and port, whatever api.json says."`
	Socket  string `type:"path" placeholder:"PATH" help:"Listen on this unix socket, whatever api.json says."`
	ForUnit bool   `hidden:""`
}

func (v *serve) Run(flags *grammar, host *spore.Host) (err error) {
	if v.Listen != "" {
		if v.Listen, err = api.Loopback(v.Listen); err != nil {
			return err
		}
	}
	if v.ForUnit {
		return cli.JSON(service.Args(flags.JSON, "--listen", v.Listen, "--socket", v.Socket))
	}
	settings, unusable, err := api.Load(host)
	if err != nil {
		return err
	}
	if *v != (serve{}) {
		settings.Listen, settings.Socket = v.Listen, v.Socket
	}
	hooks, err := hook.Load(host.ServerFile)
	if err != nil {
		return err
	}
	for _, k := range hooks {
		if k.Problem != nil {
			unusable = append(unusable, k.Problem)
		}
	}
	for _, err := range unusable {
		logs.Error(err)
	}
	if len(settings.Callers)+len(hooks) == 0 {
		slog.Warn("there is no caller and no hook yet; add one with spore-api add or spore hook add (no restart is needed)")
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	return api.Serve(ctx, host, settings)
}

type add struct {
	Caller string   `arg:"" help:"The caller's name, which is recorded with each of its messages."`
	Spores []string `arg:"" help:"The spores that it may use: names, or patterns such as '*'."`
}

func (v *add) Run(flags *grammar, host *spore.Host) error {
	token, err := api.AddCaller(host.Config, v.Caller, v.Spores)
	if err != nil {
		return err
	}
	if flags.JSON {
		return cli.JSON(map[string]string{"caller": v.Caller, "token": token})
	}
	_, err = fmt.Println(token)
	return err
}

type remove struct {
	Caller string `arg:"" help:"The caller."`
}

func (v *remove) Run(flags *grammar, host *spore.Host) error {
	if err := api.RemoveCaller(host.Config, v.Caller); err != nil || !flags.JSON {
		return err
	}
	return cli.JSON(map[string]string{"removed": v.Caller})
}

type check struct{}

func (check) Run(host *spore.Host) error {
	settings, unusable, err := api.Load(host)
	if err != nil {
		return err
	}
	if len(unusable) > 0 {
		return unusable[0]
	}
	return cli.JSON(settings)
}

type openAPI struct{}

func (openAPI) Run() error {
	_, err := fmt.Print(api.OpenAPI)
	return err
}
