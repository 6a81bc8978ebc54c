// Package price describes what a model costs and how much it holds, and prices a call.
package price

import (
	"math"
	"slices"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/protocol/message"
)

// Rates are the prices of a million tokens of each class. Reasoning is billed as output.
type Rates struct {
	Input        money.Micros `json:"input"`
	Output       money.Micros `json:"output"`
	CacheRead    money.Micros `json:"cacheRead"`
	CacheWrite   money.Micros `json:"cacheWrite"`
	CacheWrite1h money.Micros `json:"cacheWrite1h"`
}

// Tier holds the rates of a call whose whole prompt has more than Above tokens.
type Tier struct {
	Above int64 `json:"above"`
	Rates
}

// Model is what spore knows of one model. All-zero rates mean that it is free.
type Model struct {
	Rates
	Tiers []Tier `json:"tiers,omitempty"`
	// Unpriced marks a model with no known price, whose Rates are then the highest known.
	Unpriced bool `json:"unpriced,omitempty"`
	// Window and MaxOutput are in tokens; zero is unknown.
	Window    int64 `json:"window,omitempty"`
	MaxOutput int64 `json:"maxOutput,omitempty"`
	// AlwaysThinks marks a model whose reasoning cannot be turned off.
	AlwaysThinks bool `json:"alwaysThinks,omitempty"`
	// Efforts lists the levels of reasoning that it has, from the lowest, separated by spaces. It is empty if they are unknown.
	Efforts string `json:"efforts,omitempty"`
	// Adaptive marks a Claude that takes a level, and not a budget of tokens.
	Adaptive         bool `json:"adaptive,omitempty"`
	FixedTemperature bool `json:"fixedTemperature,omitempty"`
	NoImages         bool `json:"noImages,omitempty"`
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

// Plus gives the model with every rate raised by a percentage.
func (m Model) Plus(percent money.Micros) Model {
	raise := func(r *Rates) {
		for _, rate := range []*money.Micros{&r.Input, &r.Output, &r.CacheRead, &r.CacheWrite, &r.CacheWrite1h} {
			*rate += *rate * percent / 100
		}
	}
	raise(&m.Rates)
	m.Tiers = slices.Clone(m.Tiers)
	for i := range m.Tiers {
		raise(&m.Tiers[i].Rates)
	}
	return m
}

// Free reports whether no call costs anything.
func (m Model) Free() bool { return m.Rates == Rates{} && len(m.Tiers) == 0 }

// maxCost limits the cost of one call. A provider's absurd count could otherwise overflow a sum and make it negative.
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
