// Command spore-trace sends a turn to an OpenTelemetry collector, as one trace.
package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/alecthomas/kong"

	"github.com/spore/spore/pkg/base/rights"
	"github.com/spore/spore/pkg/base/version"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/ui/cli"
	"github.com/spore/spore/pkg/ui/logs"
	"github.com/spore/spore/pkg/ui/trace"
)

const description = `Send a turn to an OpenTelemetry collector, as one trace, and print the trace's id.
A runner does this by itself after each turn, if the endpoint is set.

  OTEL_EXPORTER_OTLP_ENDPOINT=http://localhost:4318 spore trace q3 12`

// patience limits how long to wait for a stuck collector. Every turn starts another exporter, so they would pile up.
const patience = 30 * time.Second

type grammar struct {
	Name    string           `arg:"" help:"The spore."`
	Turn    string           `arg:"" default:"last" help:"The turn: its number, its id or last."`
	Dir     string           `hidden:"" help:"The workspace, which need not be in the home."`
	JSON    bool             `name:"json" help:"Print JSON."`
	Version kong.VersionFlag `help:"Print the version."`
}

func main() {
	logs.Start("spore-trace")
	var flags grammar
	_, err := cli.Parse("spore-trace", description, &flags, os.Args[1:], kong.Vars{"version": version.String()})
	if err == nil {
		err = flags.run()
	}
	cli.Exit("spore-trace", err, flags.JSON)
}

func (g *grammar) run() error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	settings, err := config.Load()
	if err != nil {
		return err
	}
	if !settings.Traced() {
		return fault.New(fault.Usage, "traces are off").Hint("set OTEL_EXPORTER_OTLP_ENDPOINT, as to http://localhost:4318")
	}
	ws := workspace.Workspace{Name: g.Name, Dir: g.Dir}
	if g.Dir == "" {
		ws, err = workspace.Find(settings.Home, g.Name)
	}
	if err := cmp.Or(err, settings.Adopt("OTEL_")); err != nil {
		return err
	}
	turn, err := trace.Read(ws, g.Turn)
	if err != nil {
		return err
	}
	exporter, err := trace.NewExporter(ctx)
	if err != nil {
		return err
	}
	if err := rights.Keep(rights.Kept{Network: true}); err != nil {
		return err
	}
	id, err := exporter.Export(ctx, turn)
	switch {
	case err != nil:
		return cli.WithStatus(err, cli.Failed)
	case g.JSON:
		return cli.JSON(map[string]any{"traceId": id, "sampled": id != ""})
	case id != "":
		_, err = fmt.Println(id)
	}
	return err
}
