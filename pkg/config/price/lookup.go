package price

//go:generate go run ./gen table.go

import (
	"math"
	"path"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/protocol/message"
)

// listing is a row of the table. Its ids are path.Match patterns, parted by spaces.
type listing struct {
	provider, ids string
	model         Model
}

// Lookup finds a preset provider's model, under any alias or date. One that is not listed
// is Unpriced, and has the dearest known rates so that limits still hold.
func Lookup(provider, id string) Model {
	id = strings.ToLower(id)
	for _, name := range []string{id, undated(id), strings.TrimPrefix(id, "models/")} {
		for i := range table {
			if table[i].provider == provider && table[i].matches(name) {
				found := table[i].model
				found.Tiers = slices.Clone(found.Tiers)
				return found
			}
		}
	}
	return Model{Rates: dearest, Unpriced: true}
}

func (l *listing) matches(id string) bool {
	for pattern := range strings.SplitSeq(l.ids, " ") {
		if matched, _ := path.Match(pattern, id); matched {
			return true
		}
	}
	return false
}

func undated(id string) string {
	for _, date := range []string{"[\\-@]20[0-9][0-9][01][0-9][0-3][0-9]", "-20[0-9][0-9]-[01][0-9]-[0-3][0-9]"} {
		for _, length := range []int{len("-20060102"), len("-2006-01-02")} {
			cut := max(0, len(id)-length)
			if matched, _ := path.Match(date, id[cut:]); matched {
				return id[:cut]
			}
		}
	}
	return id
}

// At gives the rates of a call with a prompt of that many tokens.
func (m Model) At(prompt int64) Rates {
	rates, above := m.Rates, int64(-1)
	for _, tier := range m.Tiers {
		if prompt > tier.Above && tier.Above > above {
			rates, above = tier.Rates, tier.Above
		}
	}
	return rates
}

// Free reports whether no call costs anything.
func (m Model) Free() bool { return m.Rates == Rates{} && len(m.Tiers) == 0 }

// maxCost keeps a provider's absurd count from wrapping a sum around into a refund.
const maxCost = 1_000_000 * money.Dollar

// Cost prices one call, rounding up so that many small calls are never free.
func (m Model) Cost(usage message.Usage) money.Micros {
	rates := m.At(usage.Prompt())
	// Floats are exact up to $9,000 a call, and cannot overflow.
	times := func(tokens int64, rate money.Micros) float64 { return float64(max(0, tokens)) * float64(rate) }
	total := times(usage.Input, rates.Input) + times(usage.Output, rates.Output) + times(usage.Thinking, rates.Output) +
		times(usage.CacheRead, rates.CacheRead) + times(usage.CacheWrite, rates.CacheWrite) + times(usage.CacheWrite1h, rates.CacheWrite1h)
	return money.Micros(min(math.Ceil(total/1e6), float64(maxCost)))
}
