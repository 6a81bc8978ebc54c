package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/operate/health"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() {
	register("health", reading, "List the problems that need your attention, each with its fix. Exit 0 only if there are none.", &healthVerb{})
}

type healthVerb struct {
	Name    string `arg:"" optional:"" help:"One spore with its conversations, one conversation, or one batch."`
	All     bool   `short:"a" help:"Also list advice, and problems that clear up by themselves."`
	Dismiss bool   `help:"Stop reporting the past events that are listed now, such as a failed turn."`
}

func (v *healthVerb) Run(flags *globals, host *spore.Host) error {
	report, err := v.check(host)
	if err != nil {
		return err
	}
	if v.Dismiss {
		dismissed, err := health.Dismiss(host.Config, report.Findings)
		if err != nil {
			return err
		}
		cli.Notef("dismissed %s", short.Plural(len(dismissed), "event"))
		if report, err = v.check(host); err != nil {
			return err
		}
	}
	switch {
	case flags.JSON:
		err = cli.JSON(report)
	case v.All:
		printFindings(report.Findings)
	default:
		printFindings(report.Problems())
	}
	if err != nil || report.OK {
		return err
	}
	if !flags.JSON && slices.ContainsFunc(report.Findings, func(f health.Finding) bool { return !f.At.IsZero() }) {
		cli.Notef("once you have dealt with a past event, spore health NAME --dismiss clears it")
	}
	return cli.Failed
}

func (v *healthVerb) check(host *spore.Host) (health.Report, error) {
	if v.Name == "" {
		return health.Check(host.Config, health.Plans)
	}
	ws, err := host.Workspace(v.Name)
	if err != nil {
		return health.Report{}, err
	}
	return health.CheckSpore(host.Config, ws, health.Plans), nil
}

// printFindings prints one entry for all the spores that share a cause and a fix. A thousand spores may lack the same key.
func printFindings(findings []health.Finding) {
	const longest = 2000
	var firsts []health.Finding
	sharers := map[string][]string{}
	for _, f := range findings {
		text := f.Error.Error()
		if sharers[text] == nil {
			firsts = append(firsts, f)
		}
		sharers[text] = append(sharers[text], cmp.Or(f.Spore, "machine"))
	}
	for _, f := range firsts {
		who := strings.Join(sharers[f.Error.Error()], ", ")
		if f.Level != health.Problem {
			who += " (" + string(f.Level) + ")"
		}
		printLine("%s: %s", who, plain.Line(f.Message, longest))
		if f.Next != "" {
			printLine("  fix: %s", plain.Line(f.Next, longest))
		}
	}
}
