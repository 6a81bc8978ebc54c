package merge

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/protocol/price"
)

type genAIProvider struct {
	ID     string
	Models []listedModel
}

// rows lists the priced models. It separately lists those whose rules for ids cannot be turned into patterns.
func (p genAIProvider) rows(day string) (rows []row, skipped []string) {
	for _, m := range p.Models {
		model, priced := m.model(day)
		if ids, err := m.Match.patterns(); priced && err == nil {
			rows = append(rows, row{ids, model})
		} else if priced {
			skipped = append(skipped, m.ID)
		}
	}
	return rows, skipped
}

type listedModel struct {
	ID     string
	Match  match
	Window int64 `json:"context_window"`
	Prices periods
}

// periods are price sheets, each with the dates or hours in which it applies.
type periods []period

type period struct {
	Constraint struct {
		StartDate string `json:"start_date"`
		StartTime string `json:"start_time"`
	}
	Prices sheet
}

func (p *periods) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[]period)(p))
	}
	*p = make(periods, 1)
	return json.Unmarshal(data, &(*p)[0].Prices)
}

type sheet map[string]*rate

// rate is dollars for a million tokens.
type rate struct {
	Base  float64
	Tiers []struct {
		Start int64
		Price float64
	}
}

func (r *rate) UnmarshalJSON(data []byte) error {
	type tiered rate
	if data[0] == '{' {
		return json.Unmarshal(data, (*tiered)(r))
	}
	return json.Unmarshal(data, &r.Base)
}

func (r *rate) above(tokens int64) money.Micros {
	if r == nil {
		return 0
	}
	dollars := r.Base
	for _, tier := range r.Tiers {
		if tier.Start <= tokens {
			dollars = tier.Price
		}
	}
	return micros(dollars)
}

func micros(dollars float64) money.Micros {
	return money.Micros(math.Round(dollars * float64(money.Dollar)))
}

func (s sheet) above(tokens int64) price.Rates {
	input := s["input_mtok"]
	write := cmp.Or(s["cache_write_mtok"], input)
	return price.Rates{
		Input: input.above(tokens), Output: s["output_mtok"].above(tokens),
		CacheRead:  cmp.Or(s["cache_read_mtok"], input).above(tokens),
		CacheWrite: write.above(tokens), CacheWrite1h: cmp.Or(s["cache_write_1h_mtok"], write).above(tokens),
	}
}

// model uses the peak price if the price varies by the hour, because limits depend on it. An empty price sheet can mean "free"
// or "unknown", so a model counts as free only if its id says so.
func (m listedModel) model(day string) (model price.Model, priced bool) {
	var current sheet
	for _, p := range m.Prices {
		offPeak := p.Constraint.StartTime != "" && p.Prices.above(0).Output < current.above(0).Output
		if p.Constraint.StartDate <= day && !offPeak {
			current = p.Prices
		}
	}
	model = price.Model{Rates: current.above(0), Window: m.Window}
	var starts []int64
	for _, r := range current {
		for _, tier := range cmp.Or(r, new(rate)).Tiers {
			starts = append(starts, tier.Start)
		}
	}
	slices.Sort(starts)
	for _, start := range slices.Compact(starts) {
		model.Tiers = append(model.Tiers, price.Tier{Above: start, Rates: current.above(start)})
	}
	return model, model.Output > 0 || strings.HasSuffix(m.ID, ":free")
}

func higherRates(a, b price.Rates) price.Rates {
	return price.Rates{
		Input: max(a.Input, b.Input), Output: max(a.Output, b.Output), CacheRead: max(a.CacheRead, b.CacheRead),
		CacheWrite: max(a.CacheWrite, b.CacheWrite), CacheWrite1h: max(a.CacheWrite1h, b.CacheWrite1h),
	}
}

type match struct {
	Or, And                 []match
	Equals, Contains, Regex string
	StartsWith              string `json:"starts_with"`
	EndsWith                string `json:"ends_with"`
}

// notSpeech only keeps out text-to-speech models, which no agent calls.
const notSpeech = `^(?!.*-[tT][tT][sS](?:$|-))`

// patterns converts a rule into patterns for path.Match, or returns an error if it cannot.
func (m match) patterns() ([]string, error) {
	var pattern string
	switch {
	case m.Or != nil:
		var all []string
		for _, choice := range m.Or {
			some, err := choice.patterns()
			if err != nil {
				return nil, err
			}
			all = append(all, some...)
		}
		return all, nil
	case len(m.And) == 2 && m.And[1].Regex == notSpeech:
		return m.And[0].patterns()
	case m.Equals != "":
		pattern = m.Equals
	case m.StartsWith != "":
		pattern = m.StartsWith + "*"
	case m.EndsWith != "":
		pattern = "*" + m.EndsWith
	case m.Contains != "":
		pattern = "*" + m.Contains + "*"
	case strings.HasPrefix(m.Regex, "^"):
		digits := func(count int) string { return strings.Repeat("[0-9]", count) }
		pattern = strings.NewReplacer(`\d{8}`, digits(8), `\d{4}`, digits(4), `\d{2}`, digits(2), `\d`, digits(1),
			`\.`, ".", "[-@]", `[\-@]`, "$*", "").Replace(m.Regex[1:] + "*")
	}
	if _, err := path.Match(pattern, ""); err != nil || pattern == "" || strings.ContainsAny(pattern, "(){}|+?$^\t\n") {
		return nil, fmt.Errorf("cannot restate the rule %+v", m)
	}
	return []string{strings.ReplaceAll(strings.ToLower(pattern), " ", "?")}, nil
}
