// Package destination stands between spore and the places, other than URLs, that answers go to.
//
// A new kind of place needs a file here that implements Kind, and a row in Kinds. Two more rows lie in other
// processes: how it is written, in address.Forms, since an agent may not link the configuration; and its
// deliver.Sender, in spore-tick, since the runner may not link HTTP.
package destination

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/address"
	"github.com/spore/spore/pkg/record"
)

// Kind is one kind of place. Its methods read the configuration, and use no network.
type Kind interface {
	// Check refuses an address that the spore may not send to.
	Check(cfg *config.Config, spore, address string) error
	// Obstacles finds what keeps the spore and its places of this kind from hearing each other.
	Obstacles(cfg *config.Config, spore string) []*fault.Error
	// Variables names the secrets that a sender needs.
	Variables(cfg *config.Config) []string
}

// Kinds are keyed by the scheme of their addresses.
var Kinds = map[string]Kind{
	address.Telegram: telegram{},
}

// Check refuses an address that the spore may not send to. It passes a URL, and an empty address.
func Check(cfg *config.Config, spore, to string) *fault.Error {
	form, _, found := address.Find(to)
	if !found {
		return nil
	}
	return fault.From(Kinds[form.Scheme].Check(cfg, spore, to), fault.BadConfig)
}

// Obstacles gathers those of every kind.
func Obstacles(cfg *config.Config, spore string) (all []*fault.Error) {
	for _, scheme := range slices.Sorted(maps.Keys(Kinds)) {
		all = append(all, Kinds[scheme].Obstacles(cfg, spore)...)
	}
	return all
}

// Variables gathers those of every kind.
func Variables(cfg *config.Config) (all []string) {
	for _, kind := range Kinds {
		all = append(all, kind.Variables(cfg)...)
	}
	return all
}

// Show gives an address as a person or an agent may see it: without the path of a URL, which is often a secret.
func Show(to string) string {
	to = strings.TrimPrefix(to, record.Ruled)
	if parsed, err := url.Parse(to); err == nil && parsed.Host != "" {
		return parsed.Scheme + "://" + parsed.Host
	}
	return to
}
