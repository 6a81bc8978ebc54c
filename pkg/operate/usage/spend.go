package usage

import (
	"strings"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/record"
)

// Spend is what a group of turns cost. Its three amounts do not overlap.
type Spend struct {
	Key   string `json:"key,omitempty"`
	Turns int64  `json:"turns"`
	// Calls counts requests to providers.
	Calls  int64         `json:"calls"`
	Tokens message.Usage `json:"tokens"`
	// CostMicros is for usage that providers reported, at known prices.
	CostMicros money.Micros `json:"costMicros"`
	CostUSD    float64      `json:"costUsd"`
	// EstimatedMicros is for the calls whose usage was not reported in full.
	EstimatedMicros money.Micros `json:"estimatedMicros"`
	// UnpricedMicros is what the calls to models with no known price counted against limits.
	UnpricedMicros money.Micros `json:"unpricedMicros"`
	UnpricedCalls  int64        `json:"unpricedCalls"`
	// UnmeteredCalls were paid for by a subscription.
	UnmeteredCalls int64 `json:"unmeteredCalls,omitempty"`

	lastTurn string
}

// Priced is what was spent at known prices, reported or estimated.
func (g *Spend) Priced() money.Micros { return g.CostMicros + g.EstimatedMicros }

// add adds one spending. The spendings of a turn must come one after another, or the turn is counted twice.
func (g *Spend) add(s record.Spending) {
	if s.TurnID != g.lastTurn {
		g.lastTurn = s.TurnID
		g.Turns++
	}
	if !s.Called {
		return
	}
	g.Calls += s.Calls()
	g.Tokens = g.Tokens.Plus(s.Usage)
	switch {
	case s.Cost == 0 && strings.HasPrefix(s.Model, config.PlanProvider+"/"):
		g.UnmeteredCalls += s.Calls()
	case s.Unpriced:
		g.UnpricedCalls += s.Calls()
		g.UnpricedMicros += s.Cost
	case s.Estimated:
		g.EstimatedMicros += s.Cost
	default:
		g.CostMicros += s.Cost
		g.CostUSD = g.CostMicros.USD()
	}
}
