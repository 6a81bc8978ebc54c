// Package usage adds up what was spent, for spore usage and for the page.
//
//	byModel := func(item usage.Item) string { return item.Model }
//	sums, err := usage.Sum(home, spaces, usage.Query[string]{Groupings: map[string]usage.Grouping{"model": byModel}})
//
// A request counts on the day that it ended. A turn counts in every group in which it made a request. A turn that is in
// several copies of a record counts once.
package usage

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// Item is some like requests of one turn, or a turn that made none.
type Item struct {
	record.Spender
	record.Spending
	// Day is its date in the period's zone.
	Day string
}

// Grouping gives the key of an item's group, or "" to put the item in none.
type Grouping func(Item) string

// Query says what to add up. An Axis names one way to group it.
type Query[Axis comparable] struct {
	Period Period
	// Only, if set, picks the spenders to count.
	Only      func(record.Spender) bool
	Groupings map[Axis]Grouping
}

// Sums is what was spent in a period.
type Sums[Axis comparable] struct {
	Zone  string
	Total Spend
	// Days has every day in order.
	Days []Spend
	// By has the groups of each axis, the most expensive first.
	By map[Axis][]Spend
	// Unreadable says, by name, why a workspace is left out.
	Unreadable map[string]error
}

// Sum adds up the spending of some workspaces, and of the records that were removed from home.
func Sum[Axis comparable](home string, spaces []workspace.Workspace, q Query[Axis]) (sums Sums[Axis], err error) {
	period, err := q.Period.resolve(time.Now())
	if err != nil {
		return sums, err
	}
	var days groups
	by := map[Axis]groups{}
	restart := func() {
		sums.Total, days = Spend{}, groups{}
		for axis := range q.Groupings {
			by[axis] = groups{}
		}
	}
	since, until := period.instants()
	sums.Unreadable, err = record.ReadAllSpendings(home, spaces, since, until, restart, func(spender record.Spender, s record.Spending) {
		if q.Only != nil && !q.Only(spender) {
			return
		}
		item := Item{spender, s, s.At.In(period.zone).Format(time.DateOnly)}
		sums.Total.add(s)
		days.of(item.Day).add(s)
		for axis, grouping := range q.Groupings {
			if key := grouping(item); key != "" {
				by[axis].of(key).add(s)
			}
		}
	})
	sums.Zone, sums.By = period.zone.String(), map[Axis][]Spend{}
	for day := period.first; !day.After(period.last); day = day.AddDate(0, 0, 1) {
		sums.Days = append(sums.Days, *days.of(day.Format(time.DateOnly)))
	}
	for axis, found := range by {
		sums.By[axis] = found.mostExpensiveFirst()
	}
	return sums, err
}

type groups map[string]*Spend

func (g groups) of(key string) *Spend {
	if g[key] == nil {
		g[key] = &Spend{Key: key}
	}
	return g[key]
}

func (g groups) mostExpensiveFirst() []Spend {
	sorted := make([]Spend, 0, len(g))
	for _, group := range slices.SortedFunc(maps.Values(g), func(a, b *Spend) int {
		return cmp.Or(cmp.Compare(b.Priced(), a.Priced()), cmp.Compare(b.Turns, a.Turns), cmp.Compare(a.Key, b.Key))
	}) {
		sorted = append(sorted, *group)
	}
	return sorted
}
