package config

import (
	"maps"
	"slices"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config/catalogue"
)

// ReadyModels lists models that could be called now, for a person to choose from. It asks no provider, so the list is not
// complete. The models that the user has priced come first, with each provider's usual model.
func (c *Config) ReadyModels() []string {
	ready := func(model string) bool {
		_, err := c.Route(model, "")
		return err == nil
	}
	first := slices.DeleteFunc(slices.Sorted(maps.Keys(c.prices)), func(model string) bool { return !ready(model) })
	var rest []string
	fetched, _ := textfile.ReadIfAny(c.PricesPath(), maxPrices) // the built-in table will do
	for _, provider := range c.Providers() {
		if usual := provider.UsualModel(); usual != "" && ready(usual) {
			first = append(first, usual)
			for _, id := range catalogue.Reasoning(provider.Name, string(fetched)) {
				rest = append(rest, provider.Name+"/"+id)
			}
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(append(first, rest...), func(model string) bool {
		twice := seen[model]
		seen[model] = true
		return twice
	})
}
