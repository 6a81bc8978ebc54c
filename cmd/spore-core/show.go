package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/event/eventtext"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/health"
	"github.com/spore/spore/pkg/operate/report"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
	"github.com/spore/spore/pkg/ui/render"
)

func init() {
	register("show", reading, "Show a spore: its definition, its last turn, and what keeps it from answering.", &showVerb{})
}

type showVerb struct {
	Name string `arg:"" default:"." help:"The spore."`
}

func (v *showVerb) Run(flags *globals, host *spore.Host) error {
	details, err := host.Show(v.Name)
	if err != nil {
		return err
	}
	hidden, unsearched := report.Hidden(context.Background(), host.Config, details.Definition)
	if flags.JSON {
		return cli.JSON(struct {
			spore.Details
			Hidden     []string     `json:"hidden,omitempty"`
			Unsearched *fault.Error `json:"hiddenError,omitempty"`
		}{details, hidden, fault.From(unsearched, fault.Internal)})
	}
	page := newSheet()
	page.field("name", details.Name)
	page.styled("state", stateStyle(details.State), string(details.State))
	page.field("workspace", details.Dir)
	reach := func(page *sheet, details spore.Details) { showReach(page, details, host.Config.Contain) }
	for _, section := range []func(*sheet, spore.Details){
		showDefinition, reach, showTurn, showLimits, showUnread, showGrants, showJobs, showSchedules, showDeliveries,
	} {
		section(page, details)
	}
	showHidden(page, hidden, unsearched)
	if details.UpgradeDue {
		page.field("upgrade", "due: spore upgrade "+details.Name+" renews its reference.md")
	}
	for _, obstacle := range details.Silent {
		page.styled("silent", render.Yellow, obstacle.Message)
		page.field("  fix", obstacle.Next)
	}
	showOtherProblems(page, host, details)
	return page.print()
}

// showOtherProblems adds the problems that do not block this conversation, and those of the spore's other conversations.
func showOtherProblems(page *sheet, host *spore.Host, details spore.Details) {
	ws, err := host.Workspace(details.Name)
	if err != nil {
		return
	}
	for _, f := range health.CheckSpore(host.Config, ws, health.Settings).Problems() {
		if f.Spore != "" && f.Spore != details.Name || f.Type == fault.ChangesPending {
			page.styled("problem", render.Yellow, f.Spore+": "+f.Message)
			page.field("  fix", f.Next)
		}
	}
}

func showDefinition(page *sheet, details spore.Details) {
	def := details.Definition
	if def == nil {
		return
	}
	page.field("description", def.Description)
	page.field("agent", def.Agent)
	page.field("model", def.Model)
	page.field("models", strings.Join(def.Models, ", "))
	page.field("fallback", strings.Join(def.Fallback, ", "))
	page.field("effort", string(def.Effort))
	if def.Temperature != nil {
		page.field("temperature", fmt.Sprint(*def.Temperature))
	}
	page.field("tools", cmp.Or(strings.Join(def.Tools, ", "), "none"))
	page.field("plugins", strings.Join(def.Plugins, ", "))
	page.field("mcp", strings.Join(def.MCP, ", "))
	page.field("memory", string(def.Memory.Kind))
	page.field("schema", def.Schema)
	page.field("environment", def.Environment)
	page.field("env", strings.Join(def.Env, ", "))
	page.field("sandbox", fmt.Sprintf("%d processes, %s of RAM", def.Processes, units.FormatSize(def.RAM)))
	if def.SpendPerDay > 0 {
		page.field("spendPerDay", fmt.Sprintf("%s of %s spent", short.Money(details.SpentToday), def.SpendPerDay))
	}
	page.field("history", short.Count(def.History)+" tokens")
	if def.Retain > 0 {
		page.field("retain", "the output and attachments of "+short.Plural(def.Retain, "turn"))
	}
}

// showReach adds what the agent can reach. It always adds a line for the network.
func showReach(page *sheet, details spore.Details, contained bool) {
	def := details.Definition
	if def == nil {
		return
	}
	var rules []string
	for _, rule := range def.Network {
		rules = append(rules, rule.String())
	}
	if def.Network == nil && !contained {
		rules = []string{"open, since contain is off"}
	} else if def.Network == nil {
		rules = []string{"none, by default"}
	}
	page.field("network", cmp.Or(strings.Join(rules, ", "), "none"))
	if def.Spens != definition.SpensOff && slices.ContainsFunc(def.All(), func(g definition.Grant) bool { return g.Name == definition.Here }) {
		page.field("  unless", "the project has a .spens.config.json with rules of its own")
	}
	var captured []string
	for _, pattern := range def.Capture {
		captured = append(captured, pattern.String())
	}
	page.field("ports", strings.ReplaceAll(strings.Trim(fmt.Sprint(def.Ports), "[]"), " ", ", "))
	page.field("sockets", strings.Join(def.Sockets, ", "))
	page.field("capture", strings.Join(captured, ", "))
	page.field("secrets", strings.Join(def.Secrets, ", "))
	page.field("sources", strings.Join(def.Sources, ", "))
}

func showTurn(page *sheet, details spore.Details) {
	const longest = 200
	last := details.Last
	if last == nil {
		return
	}
	summary := fmt.Sprintf("%d, %s, ended %s", last.TurnNo, last.StopReason, short.Ago(last.EndedAt))
	if last.Open() {
		summary = fmt.Sprintf("%d, began %s", last.TurnNo, short.Ago(last.StartedAt))
	}
	if details.PID != 0 {
		summary += fmt.Sprintf(", pid %d", details.PID)
	}
	page.field("turn", summary+", "+last.Confinement)
	page.field("output", plain.Line(last.Output, longest))
	page.field("because", last.Because)
	page.field("continuation", last.Continuation)
	for _, file := range last.Deliverables {
		page.field("delivered", file.Path)
	}
	if last.MoreDeliverables > 0 {
		page.field("delivered", "and "+short.Plural(int64(last.MoreDeliverables), "more file"))
	}
}

func showLimits(page *sheet, details spore.Details) {
	for _, gauge := range details.Limits {
		amount := func(value float64) string { return eventtext.Amount(gauge.Dimension, value) }
		limits := "soft " + amount(gauge.Soft) + ", hard " + amount(gauge.Hard)
		if details.Last != nil {
			limits = amount(gauge.Used) + " used; " + limits
		}
		page.field(string(gauge.Dimension), limits)
	}
}

func showUnread(page *sheet, details spore.Details) {
	const longest = 100
	for _, message := range details.Unread {
		page.field("unread", fmt.Sprintf("%d, %s, %s: %s", message.InboxNo, message.Origin, short.Ago(message.At), plain.Line(message.Text, longest)))
	}
	if more := details.Waiting - int64(len(details.Unread)); more > 0 && len(details.Unread) > 0 {
		page.field("unread", fmt.Sprintf("and %d more", more))
	}
}
