package main

import (
	"os"
	"time"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/operate/budgets"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() { register("budgets", reading, "List the budgets that batches share.", &budgetsVerb{}) }

type budgetsVerb struct{}

func (budgetsVerb) Run(flags *globals, host *spore.Host) error {
	all, err := budgets.List(host.Config)
	switch {
	case err != nil:
		return err
	case flags.JSON:
		return cli.JSON(all)
	case len(all) == 0:
		return nil
	}
	table := uncutTable("BUDGET", ">SPENT", ">RESERVED", ">LIMIT", "USED")
	for _, budget := range all {
		limit, used := "-", "-"
		if budget.Limit > 0 {
			limit = short.Money(budget.Limit)
		}
		if !budget.UsedAt.IsZero() {
			used = budget.UsedAt.Format(time.DateTime)
		}
		table.Add(budget.Name, short.Money(budget.Spent), short.Money(budget.Held), limit, used)
	}
	return table.Print(os.Stdout)
}
