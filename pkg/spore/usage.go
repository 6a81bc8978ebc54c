package spore

import (
	"cmp"
	"maps"
	"strings"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/operate/usage"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// Axis is a way to break spending down.
type Axis string

// The axes.
const (
	ByDay       Axis = "day"
	BySpore     Axis = "spore"
	ByOrigin    Axis = "origin"
	ByModel     Axis = "model"
	ByOutcome   Axis = "outcome"
	ByPrecursor Axis = "precursor"
)

// Axes lists every axis.
func Axes() []Axis { return []Axis{ByDay, BySpore, ByOrigin, ByModel, ByOutcome, ByPrecursor} }

// Special keys in a report. No spore or precursor can have one of these as its name.
const (
	oneOffsKey = "(spore run)"
	itselfKey  = "(the spore itself)"
)

// Spend is what a group of turns cost.
type Spend = usage.Spend

// Period is a range of whole days. The zero value is the last seven days, in the machine's time zone.
type Period = usage.Period

// UsageReport is what was spent in a period. It includes spores that have been removed since.
type UsageReport struct {
	// Since and Until are the first and the last day, in Zone.
	Since string `json:"since"`
	Until string `json:"until"`
	Zone  string `json:"tz"`
	Total Spend  `json:"total"`
	// By has the totals along each axis. ByDay has every day in order, and the other axes have the most expensive group first.
	By map[Axis][]Spend `json:"by"`
	// Unreadable says, by name, why a spore is left out.
	Unreadable map[string]*Error `json:"unreadable,omitempty"`
}

// Usage reports the spending of one conversation, or of a spore with all its conversations. With an empty name, it covers all
// spores and one-offs.
//
// A model call counts on the day that it ended. A turn counts in every group in which it made a call. A turn that appears in
// several copies of a spore counts once.
func (h *Host) Usage(name string, period Period) (UsageReport, error) {
	var err error
	spaces := make([]workspace.Workspace, 1)
	if name == "" {
		spaces, err = lookup.All(h.Config, true)
	} else if spaces[0], err = h.Workspace(name); err == nil {
		var nested []workspace.Workspace
		nested, err = spaces[0].Nested()
		spaces = append(spaces, nested...)
	}
	if err != nil {
		return UsageReport{}, err
	}
	batchOf := usage.Batches(spaces)
	query := usage.Query[Axis]{Period: period, Groupings: maps.Clone(groupings)}
	query.Groupings[BySpore] = func(item usage.Item) string {
		if item.OneOff && !strings.HasPrefix(item.Spore, workspace.BatchPrefix) {
			return cmp.Or(batchOf[item.Spore], oneOffsKey)
		}
		return item.Spore
	}
	if name != "" {
		for oneOff := range batchOf {
			if ws, err := h.Workspace(oneOff); err == nil { // a removed one still counts
				spaces = append(spaces, ws)
			}
		}
		query.Only = func(s record.Spender) bool {
			return s.Spore == spaces[0].Name || s.Conversation == spaces[0].Name || batchOf[s.Spore] != ""
		}
	}
	sums, err := usage.Sum(h.Config.Home, spaces, query)
	if err != nil {
		return UsageReport{}, err
	}
	report := UsageReport{
		Since: sums.Days[0].Key, Until: sums.Days[len(sums.Days)-1].Key, Zone: sums.Zone,
		Total: sums.Total, By: sums.By, Unreadable: map[string]*Error{},
	}
	report.By[ByDay] = sums.Days
	for spore, failure := range sums.Unreadable {
		if name != "" {
			return UsageReport{}, failure
		}
		report.Unreadable[spore] = fault.From(failure, fault.Internal)
	}
	return report, nil
}

// groupings has every axis but the day and the spore.
var groupings = map[Axis]usage.Grouping{
	ByOrigin: func(item usage.Item) string {
		if item.Source == "" {
			return string(item.Origin)
		}
		return string(item.Origin) + ":" + item.Source
	},
	ByModel:   func(item usage.Item) string { return cmp.Or(item.Model, "(none)") },
	ByOutcome: func(item usage.Item) string { return cmp.Or(string(item.StopReason), "(not ended)") },
	ByPrecursor: func(item usage.Item) string {
		if item.Origin == record.Spawned {
			item.Precursor = item.Source
		}
		return cmp.Or(item.Precursor, itselfKey)
	},
}
