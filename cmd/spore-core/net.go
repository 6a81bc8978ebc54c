package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/operate/report"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() {
	register("net", reading, "Summarize a spore's connections, or suggest its network rules.", &netVerb{})
}

type netVerb struct {
	Name    string `arg:"" help:"The spore."`
	Turn    int64  `placeholder:"N" help:"Only this turn."`
	Suggest bool   `help:"Print a network: line that allows what was used."`
}

func (v *netVerb) Run(flags *globals, host *spore.Host) error {
	traffic, err := report.Net(host.Config, v.Name, v.Turn)
	switch {
	case err != nil:
		return err
	case v.Suggest:
		rules := report.SuggestNetwork(traffic)
		return flags.outcome(map[string]any{"network": rules, "line": rules.String()}, "%s", rules)
	case flags.JSON:
		return cli.JSON(append([]record.Traffic{}, traffic...))
	case len(traffic) == 0:
		cli.Notef("no connections are on record")
		return nil
	}
	table := uncutTable("HOST", "METHODS", ">COUNT", ">SENT", ">RECEIVED", "OUTCOME")
	for _, t := range traffic {
		table.Add(t.String(), strings.Join(t.Methods, " "), fmt.Sprint(t.Count), short.Bytes(t.Sent), short.Bytes(t.Received), trafficOutcome(t))
	}
	return table.Print(os.Stdout)
}

func trafficOutcome(t record.Traffic) string {
	text := "allowed"
	switch {
	case t.Allow != "":
		return "refused; to allow it, add " + t.Allow
	case !t.Allowed:
		return "refused: " + t.Error
	case t.Source != "":
		text = "source " + t.Source
	}
	if t.Error != "" {
		text += "; last failure: " + t.Error
	}
	return text
}
