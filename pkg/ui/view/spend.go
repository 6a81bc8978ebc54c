package view

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/operate/usage"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

const daysShown, costliestShown = 30, 5

// The rows of the overview that are not spores. No spore's name can contain parentheses.
const otherRuns, removed = "(runs)", "(removed)"

// spendReport has every sum that the overview shows.
type spendReport struct {
	Total spent   `json:"total"`
	Days  []spent `json:"days"`
	// Day is the day that was asked for, or else today. Dearest are its most expensive turns.
	Day     string       `json:"day"`
	Dearest []costlyTurn `json:"dearest"`
	// Rows has the rows that add up to the total: each spore with its conversations, each listed batch or one-off, otherRuns
	// and removed. It also has a row for each conversation by itself.
	Rows       map[string]rowSpend `json:"rows"`
	Runs       int                 `json:"runs"`
	Unreadable []string            `json:"unreadable"`
}

type spent struct {
	usage.Spend
	Priced money.Micros `json:"pricedMicros"`
}

type rowSpend struct {
	Day money.Micros `json:"day"`
	All money.Micros `json:"all"`
}

// costlyTurn is one of a day's most expensive turns. Cost is what it spent on that day. Turn is nil if its spore was removed.
type costlyTurn struct {
	Spore string       `json:"spore"`
	Cost  money.Micros `json:"costMicros"`
	Turn  *turnRow     `json:"turn,omitempty"`
}

// spend returns the spendReport. With "runs", each one-off gets a row of its own.
func (d data) spend(_ context.Context, q *query) (any, error) {
	report := spendReport{Day: cmp.Or(q.Get("day"), time.Now().Format(time.DateOnly)), Dearest: []costlyTurn{}, Rows: map[string]rowSpend{}}
	spaces, err := lookup.All(d.host.Config, true)
	if err != nil {
		return nil, err
	}
	row, err := d.rowGrouping(spaces, q.Has("runs"))
	if err != nil {
		return nil, err
	}
	conversation := func(item usage.Item) string { return item.Conversation }
	turn := func(item usage.Item) string { return cmp.Or(item.Conversation, item.Spore) + " " + item.TurnID }
	sums, err := usage.Sum(d.host.Config.Home, spaces, usage.Query[string]{Period: usage.Period{Days: daysShown}, Groupings: map[string]usage.Grouping{
		"row": row, "conversation": conversation,
		"row that day": onDay(report.Day, row), "conversation that day": onDay(report.Day, conversation), "turn that day": onDay(report.Day, turn),
	}})
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(sums.Days, func(day usage.Spend) bool { return day.Key == report.Day }) {
		return nil, fault.New(fault.NotFound, "%.20s is not one of the last %d days", report.Day, daysShown).Hint("spore usage goes further back")
	}
	report.Total, report.Unreadable = spent{sums.Total, sums.Total.Priced()}, slices.Sorted(maps.Keys(sums.Unreadable))
	for _, day := range sums.Days {
		report.Days = append(report.Days, spent{day, day.Priced()})
	}
	for _, group := range slices.Concat(sums.By["row"], sums.By["conversation"]) {
		report.Rows[group.Key] = rowSpend{All: group.Priced()}
	}
	for _, group := range slices.Concat(sums.By["row that day"], sums.By["conversation that day"]) {
		report.Rows[group.Key] = rowSpend{Day: group.Priced(), All: report.Rows[group.Key].All}
	}
	for _, group := range sums.By["turn that day"] {
		if len(report.Dearest) < costliestShown && group.Priced() > 0 {
			report.Dearest = append(report.Dearest, d.costlyTurn(group))
		}
	}
	report.Runs = len(slices.DeleteFunc(spaces, func(ws workspace.Workspace) bool { return !ws.IsOneOff() }))
	return report, nil
}

// rowGrouping finds the row of the overview that counts an item.
func (d data) rowGrouping(spaces []workspace.Workspace, runsApart bool) (usage.Grouping, error) {
	batches, err := d.oneOffs(workspace.BatchPrefix, batchesListed)
	listed := map[string]bool{}
	for _, batch := range batches {
		listed[batch.Name] = true
	}
	for _, ws := range spaces {
		if runsApart || !ws.IsOneOff() {
			listed[ws.Name] = true
		}
	}
	batchOf := usage.Batches(slices.DeleteFunc(slices.Clone(spaces), func(ws workspace.Workspace) bool { return !listed[ws.Name] }))
	return func(item usage.Item) string {
		switch {
		case listed[item.Spore]:
			return item.Spore
		case batchOf[item.Spore] != "":
			return batchOf[item.Spore]
		case item.OneOff:
			return otherRuns
		}
		return removed
	}, err
}

func onDay(day string, grouping usage.Grouping) usage.Grouping {
	return func(item usage.Item) string {
		if item.Day != day {
			return ""
		}
		return grouping(item)
	}
}

func (d data) costlyTurn(group usage.Spend) costlyTurn {
	name, id, _ := strings.Cut(group.Key, " ")
	costly := costlyTurn{Spore: name, Cost: group.Priced()}
	_ = d.read(name, func(tx record.Tx) {
		if row := rowOf(tx, tx.FindTurn(id)); row.TurnNo != 0 {
			costly.Turn = &row
		}
	})
	return costly
}
