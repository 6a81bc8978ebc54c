package broker

import (
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/protocol/message"
)

const (
	shortCache = 5 * time.Minute
	// cacheLife and longCacheLife are a little under the times for which providers keep a prompt.
	cacheLife     = 270 * time.Second
	longCacheLife = 55 * time.Minute
)

// warm reports whether the provider should still have the prompt that it last counted.
func (v *view) warm() bool {
	age := time.Since(v.cachedAt)
	return age < cacheLife || v.cachedLong && age < longCacheLife
}

// chooseCache switches to the one-hour cache after a pause that only that cache would have survived. Writing to it costs 2 times
// the input price in place of 1.25, and the next such pause saves more than that. The switch is not made if writing the prompt
// would take over half of the run's limit.
func (c *conversation) chooseCache(m *model, limit money.Micros) {
	pause := time.Since(c.views[m].cachedAt)
	if m.LongCache || pause < shortCache || pause > longCacheLife || !llm.HasLongCache(m.Route) {
		return
	}
	if cold := m.Price.Cost(message.Usage{CacheWrite1h: c.expect(m, "").Prompt()}); limit == 0 || cold <= limit/2 {
		m.LongCache = true
		c.views[m].Reroute(m.Route)
	}
}
