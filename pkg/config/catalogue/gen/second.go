package main

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/protocol/price"
)

// row is a line of the table.
type row struct {
	ids   []string
	model price.Model
}

func (r row) covers(id string) bool {
	return slices.ContainsFunc(r.ids, func(pattern string) bool {
		matched, _ := path.Match(pattern, id)
		return matched
	})
}

// secondModel is an entry of the second catalogue, which has output limits and the newest models.
type secondModel struct {
	ID, Type  string
	Window    int64 `json:"contextWindow"`
	MaxOutput int64 `json:"maxTokens"`
	Cost      secondCost
}

type secondCost struct {
	Input, Output, CacheRead, CacheWrite float64
	InputTokensAbove                     int64
	Tiers                                []secondCost
}

// rates takes a missing cache price as no discount, and an hour's cache at twice the input, as Anthropic bills it.
func (c secondCost) rates() price.Rates {
	rates := price.Rates{
		Input: micros(c.Input), Output: micros(c.Output),
		CacheRead: micros(cmp.Or(c.CacheRead, c.Input)), CacheWrite: micros(cmp.Or(c.CacheWrite, c.Input)),
	}
	if rates.CacheWrite1h = rates.CacheWrite; rates.CacheWrite > rates.Input {
		rates.CacheWrite1h = 2 * rates.Input
	}
	return rates
}

// complete gives each row the smallest limits among the models that it covers, and adds the priced models that none covers.
func complete(rows []row, models []secondModel) []row {
	for _, m := range models {
		id := strings.ToLower(m.ID)
		i := slices.IndexFunc(rows, func(r row) bool { return r.covers(id) })
		switch {
		case m.Type != "chat":
		case i >= 0:
			known := &rows[i].model
			known.Window, known.MaxOutput = cmp.Or(known.Window, m.Window), min(cmp.Or(known.MaxOutput, m.MaxOutput), m.MaxOutput)
		case m.Cost.Output > 0 && !strings.ContainsAny(id, `*?[\ `):
			model := price.Model{Rates: m.Cost.rates(), Window: m.Window, MaxOutput: m.MaxOutput}
			for _, tier := range m.Cost.Tiers {
				model.Tiers = append(model.Tiers, price.Tier{Above: tier.InputTokensAbove, Rates: tier.rates()})
			}
			rows = append(rows, row{[]string{id}, model})
		}
	}
	return rows
}
