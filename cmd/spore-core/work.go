package main

import (
	"cmp"
	"os"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/dispatch"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() {
	register("work", managing, "List the scheduled runs and webhooks that are not done, or run them again.", &workVerb{})
}

type workVerb struct {
	Ls    workLs    `cmd:"" default:"withargs" help:"List the work that is waiting, running, retrying or given up."`
	Retry workRetry `cmd:"" help:"Run work again now. The default is all work that is given up or retrying."`
	Drop  workDrop  `cmd:"" help:"Dismiss work. The default is all work that is given up."`
}

type workLs struct {
	Name string `arg:"" optional:"" help:"The spore; by default, all."`
	All  bool   `short:"a" help:"Also list the latest 100 that are done or dropped."`
}

func (v *workLs) Run(flags *globals, host *spore.Host) error {
	latest := 0
	if v.All {
		latest = 100
	}
	works, err := dispatch.List(host, v.Name, latest)
	if err != nil {
		return err
	}
	return printWork(flags, works, "no work is left to do")
}

type workRetry struct {
	Name   string  `arg:"" optional:"" help:"The spore; by default, all."`
	Number []int64 `arg:"" optional:"" help:"The numbers from spore work ls."`
}

func (v *workRetry) Run(flags *globals, host *spore.Host) error {
	if v.Name == "" && len(v.Number) > 0 {
		return fault.New(fault.Usage, "the spore's name is empty")
	}
	works, err := dispatch.Retry(host, v.Name, v.Number)
	if err != nil && (len(works) == 0 || flags.JSON) {
		return err
	}
	return cmp.Or(printWork(flags, works, "no work is given up or retrying"), err)
}

type workDrop struct {
	Name   string  `arg:"" help:"The spore."`
	Number []int64 `arg:"" optional:"" help:"The numbers from spore work ls."`
}

func (v *workDrop) Run(flags *globals, host *spore.Host) error {
	works, err := dispatch.Drop(host, v.Name, v.Number)
	if err != nil {
		return err
	}
	return printWork(flags, works, "no work is given up")
}

func printWork(flags *globals, works []dispatch.Listed, ifNone string) error {
	if flags.JSON {
		return cli.JSON(append([]dispatch.Listed{}, works...))
	}
	if len(works) == 0 {
		cli.Notef("%s", ifNone)
		return nil
	}
	table := uncutTable("SPORE", "NO", "FROM", "ACCEPTED", "STATE", "ATTEMPTS", "DETAIL")
	for _, w := range works {
		table.Add(w.Spore, strconv.FormatInt(w.WorkNo, 10), string(w.Origin)+" "+w.Source, short.Ago(w.At), string(w.State), strconv.Itoa(len(w.Attempts)), workDetail(w.Work))
	}
	return table.Print(os.Stdout)
}

func workDetail(w record.Work) string {
	var parts []string
	if w.Conversation != "" {
		parts = append(parts, "in @"+w.Conversation)
	}
	if !w.NextAt.IsZero() {
		parts = append(parts, "next try after "+w.NextAt.Local().Format("Jan 2 15:04"))
	}
	if w.Detail != "" {
		parts = append(parts, w.Detail)
	}
	return strings.Join(parts, "; ")
}
