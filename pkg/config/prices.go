package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"path/filepath"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/config/catalogue"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/config/preset"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/price"
)

const (
	maxPrices = 64 * units.MB
	// regionalPercent is what clouds add for keeping requests within a region.
	regionalPercent = 10
)

// PricesPath is the table that spore provider refresh fetches.
func (c *Config) PricesPath() string { return filepath.Join(c.StateDir, "prices.tsv") }

// Price is the user's own entry for a model, which overrides the built-in table. A nil or zero field overrides nothing.
type Price struct {
	// The rates are for a million tokens. Those of the cache default to Input.
	Input, Output, CacheRead, CacheWrite *money.Micros
	// Window and MaxOutput are in tokens.
	Window, MaxOutput int64
}

func (p *Price) settings() []setting {
	rate := func(key string, into **money.Micros) setting {
		parse := func(text string) (*money.Micros, error) {
			amount, err := money.Parse(text)
			return &amount, err
		}
		return bind(key, "", into, parse, func(amount *money.Micros) any {
			if amount == nil {
				return nil
			}
			return dollars(*amount)
		})
	}
	tokens := func(key string, into *int64) setting {
		return bind(key, "", into, units.ParseCount, func(n int64) any {
			if n == 0 {
				return nil
			}
			return n
		})
	}
	return []setting{
		rate("input", &p.Input), rate("output", &p.Output), rate("cacheRead", &p.CacheRead), rate("cacheWrite", &p.CacheWrite),
		tokens("window", &p.Window), tokens("maxOutput", &p.MaxOutput),
	}
}

func (p *Price) check() error {
	if (p.Input == nil) != (p.Output == nil) || p.Input == nil && (p.CacheRead != nil || p.CacheWrite != nil) {
		return errors.New("a price needs both input and output")
	}
	return nil
}

func (c *Config) readPrice(model string, entry json.RawMessage) error {
	if _, _, err := definition.SplitModel(model); err != nil {
		return err
	}
	var p Price
	if err := readEntry(entry, p.settings()...); err != nil {
		return err
	}
	c.prices[model] = p
	return p.check()
}

// SetPrice stores what p says of a model. New rates replace all the old ones; the rest is kept.
func (c *Config) SetPrice(model string, p Price) error {
	if _, err := c.Price(model); err != nil {
		return err
	}
	if err := p.check(); err != nil {
		return fault.New(fault.Usage, "%s: %w", model, err).Hint("give --input and --output, in dollars per million tokens")
	}
	old := c.prices[model]
	if p.Input == nil {
		p.Input, p.Output, p.CacheRead, p.CacheWrite = old.Input, old.Output, old.CacheRead, old.CacheWrite
	}
	p.Window, p.MaxOutput = cmp.Or(p.Window, old.Window), cmp.Or(p.MaxOutput, old.MaxOutput)
	var entry object
	for _, s := range p.settings() {
		if value := s.get(); value != nil {
			entry = append(entry, member{key: s.key, value: literal(value)})
		}
	}
	return c.write(entry.encode(), "prices", model)
}

// RemovePrice removes the user's entry for a model, so that the built-in table applies again.
func (c *Config) RemovePrice(model string) error {
	if _, set := c.prices[model]; !set {
		return fault.New(fault.NotFound, "no price is set for %.80q", model)
	}
	return c.write(nil, "prices", model)
}

// Price is what a model's calls are counted at. It needs no key.
func (c *Config) Price(model string) (price.Model, error) {
	name, id, err := definition.SplitModel(model)
	if err != nil {
		return price.Model{}, err
	}
	var known price.Model
	if name != scriptProvider {
		provider, err := c.Provider(name)
		if err != nil {
			return known, err
		}
		if !provider.Free {
			fetched, err := textfile.ReadIfAny(c.PricesPath(), maxPrices)
			if err != nil {
				return known, err
			}
			maker, listed, regional := preset.Maker(provider.locate(id))
			if known = catalogue.Lookup(maker, listed, string(fetched)); regional && !known.Unpriced {
				known = known.Plus(regionalPercent)
			} else if maker := preset.MakerByName(id); known.Unpriced && maker != "" {
				known = withControlsOf(known, catalogue.Lookup(maker, id, string(fetched)))
			}
		}
	}
	return c.prices[model].over(known), nil
}

// PriceAdvice tells the user how to set a price for an unpriced model. It suggests the maker's rates if the model's name shows
// who the maker is.
func (c *Config) PriceAdvice(model string) string {
	command, id := "spore provider price "+model, path.Base(model)
	if maker := preset.MakerByName(id); maker != "" {
		fetched, _ := textfile.ReadIfAny(c.PricesPath(), maxPrices) // the built-in table will do for advice
		if p := catalogue.Lookup(maker, id, string(fetched)); !p.Unpriced {
			return fmt.Sprintf("if it costs what %s charges, run: %s --input %s --output %s --cache-read %s --cache-write %s",
				maker, command, p.Input.Decimal(), p.Output.Decimal(), p.CacheRead.Decimal(), p.CacheWrite.Decimal())
		}
	}
	return "give its price per million tokens: " + command + " --input USD --output USD"
}

// withControlsOf is for a model behind a gateway. The model gets the original's options for reasoning and sampling, but keeps
// the gateway's price and limits.
func withControlsOf(model, original price.Model) price.Model {
	model.Efforts, model.Adaptive = original.Efforts, original.Adaptive
	model.AlwaysThinks, model.FixedTemperature = original.AlwaysThinks, original.FixedTemperature
	return model
}

func (p Price) over(known price.Model) price.Model {
	known.Window, known.MaxOutput = cmp.Or(p.Window, known.Window), cmp.Or(p.MaxOutput, known.MaxOutput)
	if p.Input != nil {
		write := *cmp.Or(p.CacheWrite, p.Input)
		known.Rates = price.Rates{Input: *p.Input, Output: *p.Output, CacheRead: *cmp.Or(p.CacheRead, p.Input), CacheWrite: write}
		known.CacheWrite1h = max(write, 2**p.Input) // only Claude has a one-hour cache, at twice the input price
		known.Tiers, known.Unpriced = nil, false
	}
	return known
}
