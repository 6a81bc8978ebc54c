// Package destination checks the addresses, other than URLs, that answers are sent to.
//
// A named address is an entry of addresses.json, and package deliver/services sends to it.
//
// To add a form of address, implement Kind in a file here, and add it to Kinds. Then add it in two other places. Its syntax
// goes in address.Forms, because an agent may not link the configuration. Its deliver.Sender goes in spore-tick, because the
// runner may not link HTTP.
package destination

import (
	"maps"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/address"
)

// Kind is one kind of address. Its methods read the configuration, and use no network.
type Kind interface {
	// Check refuses an address that the spore may not send to.
	Check(cfg *config.Config, spore, address string) error
	// Obstacles returns what keeps messages from passing between the spore and its addresses of this kind.
	Obstacles(cfg *config.Config, spore string) []*fault.Error
	// Variables names the secrets that a sender needs.
	Variables(cfg *config.Config) []string
}

// Kinds are keyed by the scheme of their addresses.
var Kinds = map[string]Kind{
	address.Telegram: telegram{},
}

// Check refuses a route with an address that the spore may not send to. It does not check URLs.
func Check(cfg *config.Config, spore string, route address.Route) *fault.Error {
	for _, to := range route.All() {
		var err error
		to, ruled := strings.CutPrefix(to, address.Ruled)
		if form, _, found := address.Find(to); found {
			err = Kinds[form.Scheme].Check(cfg, spore, to)
		} else if address.IsName(to) {
			err = checkNamed(cfg, spore, to, ruled)
		}
		if err != nil {
			return fault.From(err, fault.BadConfig)
		}
	}
	return nil
}

// Obstacles returns the obstacles of every Kind.
func Obstacles(cfg *config.Config, spore string) (all []*fault.Error) {
	for _, scheme := range slices.Sorted(maps.Keys(Kinds)) {
		all = append(all, Kinds[scheme].Obstacles(cfg, spore)...)
	}
	return all
}

// Variables names the secrets that the senders of all addresses need.
func Variables(cfg *config.Config) []string {
	all := namedVariables(cfg)
	for _, kind := range Kinds {
		all = append(all, kind.Variables(cfg)...)
	}
	return all
}
