package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
	"github.com/spore/spore/pkg/ui/render"
)

func init() { register("usage", reading, "Report what was spent.", &usageVerb{}) }

type usageVerb struct {
	Name  string      `arg:"" optional:"" help:"The spore. With none, all spores and one-off runs."`
	Days  *int        `placeholder:"N" help:"The last N days (7)."`
	Since string      `placeholder:"DATE" help:"The first day, as YYYY-MM-DD."`
	Until string      `placeholder:"DATE" help:"The last day (today)."`
	TZ    string      `name:"tz" placeholder:"ZONE" help:"The time zone of the days (the host's)."`
	By    *spore.Axis `enum:"day,spore,origin,model,outcome,precursor" placeholder:"AXIS" help:"Show only one breakdown: ${enum}."`
}

func (v *usageVerb) Run(flags *globals, host *spore.Host) error {
	period := spore.Period{Since: v.Since, Until: v.Until, Zone: v.TZ}
	if v.Days != nil {
		if period.Days = *v.Days; period.Days == 0 {
			return fault.New(fault.Usage, "--days must be 1 or more").Hint("1 is today")
		}
	}
	report, err := host.Usage(v.Name, period)
	if err != nil {
		return err
	}
	if flags.JSON {
		err = cli.JSON(report)
	} else {
		err = v.print(report)
	}
	for _, name := range slices.Sorted(maps.Keys(report.Unreadable)) {
		cli.Notef("spore: %s is left out: %s", name, report.Unreadable[name])
	}
	if err == nil && len(report.Unreadable) > 0 {
		return cli.Failed
	}
	return err
}

func (v *usageVerb) print(report spore.UsageReport) error {
	axes := slices.DeleteFunc(spore.Axes(), func(axis spore.Axis) bool {
		if v.By != nil {
			return axis != *v.By
		}
		return report.Total.Turns == 0 || axis == spore.BySpore && v.Name != ""
	})
	total := report.Total
	if v.By == nil {
		fmt.Printf("%s to %s (%s): %s in %s\n", report.Since, report.Until, report.Zone,
			strings.TrimSpace(short.Money(total.CostMicros)+" "+uncountedSpend(total)), short.Plural(total.Turns, "turn"))
	}
	for _, axis := range axes {
		if v.By == nil {
			fmt.Println()
		}
		if err := spendTable(axis, report.By[axis]).Print(os.Stdout); err != nil {
			return err
		}
	}
	return nil
}

func spendTable(axis spore.Axis, groups []spore.Spend) *render.Table {
	const barWidth = 20
	table := uncutTable(strings.ToUpper(string(axis)), ">TURNS", ">CALLS", ">IN", ">CACHED", ">OUT", ">COST") // the remark on uncertain costs must never be cut off
	bars := cli.IsTerminal(os.Stdout)
	var highest money.Micros
	for _, group := range groups {
		highest = max(highest, group.CostMicros)
	}
	for _, group := range groups {
		remark := uncountedSpend(group)
		if bars && group.CostMicros > 0 {
			remark = strings.Repeat("█", int((group.CostMicros*barWidth+highest-1)/highest)) + " " + remark
		}
		tokens := group.Tokens
		table.Add(group.Key, strconv.FormatInt(group.Turns, 10), strconv.FormatInt(group.Calls, 10), short.Count(tokens.Prompt()),
			short.Count(tokens.CacheRead), short.Count(tokens.Output+tokens.Thinking), short.Money(group.CostMicros), remark)
	}
	return table
}

// uncountedSpend describes the spending that the cost column leaves out.
func uncountedSpend(spend spore.Spend) (text string) {
	if spend.EstimatedMicros > 0 {
		text = "+ " + short.Money(spend.EstimatedMicros) + " estimated "
	}
	if spend.UnpricedCalls > 0 {
		text += "+ " + short.Plural(spend.UnpricedCalls, "unpriced call") + " "
	}
	if spend.UnmeteredCalls > 0 {
		text += "+ " + short.Plural(spend.UnmeteredCalls, "call") + " not metered"
	}
	return strings.TrimSpace(text)
}
