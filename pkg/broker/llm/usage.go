package llm

import (
	"math"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/protocol/message"
)

const (
	// maxTokens and maxBill keep an absurd figure from overflowing a sum.
	maxTokens = 1 << 30
	maxBill   = 1e6
	// ticksPerDollar is xAI's unit of cost.
	ticksPerDollar = 1e10
)

// tokens returns the largest of the counts at these paths. The paths are different providers' names for the same count.
func tokens(usage gjson.Result, paths ...string) int64 {
	var most float64
	for _, path := range paths {
		most = max(most, usage.Get(path).Num)
	}
	return int64(min(most, maxTokens))
}

// disjoint splits OpenAI's counts so that they do not overlap. Its input count includes cached tokens, and its output count
// includes reasoning.
func disjoint(input, cacheRead, cacheWrite, output, thinking int64) message.Usage {
	thinking = min(thinking, output)
	return message.Usage{
		Input: max(input-cacheRead-cacheWrite, 0), CacheRead: cacheRead, CacheWrite: cacheWrite,
		Output: output - thinking, Thinking: thinking,
	}
}

func billed(usage gjson.Result) *money.Micros {
	var dollars float64
	switch cost, ticks := usage.Get("cost"), usage.Get("cost_in_usd_ticks"); {
	case cost.Type == gjson.Number:
		dollars = cost.Num
		if usage.Get("is_byok").Bool() {
			// With the user's own key, cost is only OpenRouter's fee.
			dollars += usage.Get("cost_details.upstream_inference_cost").Num
		}
	case ticks.Type == gjson.Number:
		dollars = ticks.Num / ticksPerDollar
	default:
		return nil
	}
	if !(0 <= dollars && dollars <= maxBill) {
		return nil
	}
	// Rounding to a thousandth first keeps a float's noise from being rounded up.
	micros := money.Micros(math.Ceil(math.Round(dollars*float64(money.Dollar)*1000) / 1000))
	return &micros
}
