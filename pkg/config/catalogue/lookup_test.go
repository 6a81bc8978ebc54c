package catalogue

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/protocol/price"
)

func TestLookup(t *testing.T) {
	const unpriced = -1
	for _, c := range []struct {
		provider, id string
		output       money.Micros
	}{
		{"anthropic", "claude-opus-5-5", 20_000_000},
		{"anthropic", "claude-sonnet-5-5-20261101", 10_000_000},
		{"anthropic", "Claude-Haiku-5-5", 500_000},
		{"openai", "gpt-6-luna-2026-09-01", 500_000},
		{"openai", "gpt-6.1-sol", 10_000_000},
		{"openrouter", "openai/gpt-6.1-sol", 10_000_000},
		{"gemini", "models/gemini-2.5-pro", 10_000_000},
		{"anthropic", "claude-fable-5-2-20261201", 40_000_000},
		{"groq", "openai/gpt-oss-120b", 710_000},
		{"anthropic", "claude-opus-9", unpriced},
		{"openai", "gpt-6.1-sol-ultra", unpriced},
		{"lab", "gpt-6.1-sol", unpriced},
		{"openai", "", unpriced},
	} {
		model := Lookup(c.provider, c.id, "")
		if model.Unpriced != (c.output == unpriced) || !model.Unpriced && model.Output != c.output {
			t.Errorf("%s/%s: got %+v, want output at %s", c.provider, c.id, model, c.output)
		}
	}
	if model := Lookup("anthropic", "claude-opus-5-5", ""); model.Window != 1_000_000 || model.MaxOutput != 128_000 {
		t.Errorf("got sizes %d and %d", model.Window, model.MaxOutput)
	}
}

func TestNothingCostsMoreThanAnUnpricedModel(t *testing.T) {
	unknown := Lookup("lab", "m1", "")
	for _, usage := range []message.Usage{{Input: 1e6}, {Input: 1e6, Output: 1e6}, {CacheRead: 1e6}, {CacheWrite: 1e6}, {CacheWrite1h: 1e6}} {
		for line := range strings.Lines(builtIn) {
			var model price.Model
			_ = json.Unmarshal([]byte(line[strings.LastIndexByte(line, '\t')+1:]), &model) // the heading is no model
			if model.Cost(usage) > unknown.Cost(usage) {
				t.Errorf("%s is dearer for %+v", line, usage)
			}
		}
	}
}

func TestTheNewerTableGoesFirst(t *testing.T) {
	const row = "\nanthropic\tclaude-opus-5-5 claude-opus-9\t{\"output\":7}\n"
	for fetched, want := range map[string][3]money.Micros{"2999-01-01" + row: {7, 7, 500_000}, "2020-01-01" + row: {20_000_000, 7, 500_000}} {
		var got [3]money.Micros
		for i, id := range []string{"claude-opus-5-5", "claude-opus-9", "claude-haiku-5-5"} {
			got[i] = Lookup("anthropic", id, fetched).Output
		}
		if got != want || !Lookup("lab", "m1", fetched).Unpriced {
			t.Errorf("%q: got %v, want %v", fetched, got, want)
		}
	}
}

func TestCost(t *testing.T) {
	haiku := Lookup("anthropic", "claude-haiku-5-5", "")
	for usage, expected := range map[message.Usage]money.Micros{
		{}:                             0,
		{Input: 1}:                     1,
		{Input: -5000}:                 0,
		{Input: 100_000, Output: 1000}: 10_500,
		{Output: 600, Thinking: 400}:   500,
		{CacheRead: 50_000}:            500,
		{CacheWrite: 8000}:             1000,
		{Input: 2, CacheRead: 100_000}: 5001,
		{Input: 200_000, Output: 1000}: 102_500,
		{Output: math.MaxInt64}:        1_000_000 * money.Dollar,
	} {
		if got := haiku.Cost(usage); got != expected {
			t.Errorf("%+v costs %d, want %d", usage, got, expected)
		}
	}
}
