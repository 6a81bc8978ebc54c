// Package price knows what models cost and how much they hold.
package price

import "github.com/spore/spore/pkg/base/money"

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
	// Unpriced marks a model with no known price, whose Rates are then the dearest known.
	Unpriced bool `json:"unpriced,omitempty"`
	// Window and MaxOutput are in tokens; zero is unknown.
	Window    int64 `json:"window,omitempty"`
	MaxOutput int64 `json:"maxOutput,omitempty"`
}
