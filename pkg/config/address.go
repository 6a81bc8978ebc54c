package config

import (
	"net/netip"
	"net/url"
	"strings"

	"github.com/spore/spore/pkg/fault"
)

// AddressName is the variable that points the vendors' own libraries at another server.
func (p Provider) AddressName() string {
	return strings.TrimSuffix(p.KeyNames()[0], "_API_KEY") + "_BASE_URL"
}

// CheckAddress refuses an unchanged preset if the environment points its key at another server, such as a gateway. Otherwise
// the vendor would get a credential and a conversation that were never meant for it.
func (c *Config) CheckAddress(p Provider) error {
	named := strings.TrimSpace(c.Env(p.AddressName()))
	if p.Added || p.Free || named == "" || hostOf(named) == hostOf(p.URL) {
		return nil
	}
	return fault.New(fault.MissingKey, "%s names another server than %s, and the key may be that server's", p.AddressName(), hostOf(p.URL)).
		Hint("say which to use with spore provider add %s --url URL, or unset the variable", p.Name)
}

func hostOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.ToLower(parsed.Hostname())
}

func onThisMachine(address *url.URL) bool {
	ip, _ := netip.ParseAddr(address.Hostname())
	return ip.IsLoopback() || address.Hostname() == "localhost"
}
