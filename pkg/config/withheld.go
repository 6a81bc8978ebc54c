package config

import (
	"os"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/source"
)

// IsOwnKey reports whether a variable is, or holds, a provider's key or a secret of one of spore's servers.
func (c *Config) IsOwnKey(name string) bool {
	return c.isProviderKey(name) || c.isServerSecret(name, c.Env(name))
}

func (c *Config) isProviderKey(name string) bool {
	value := c.Env(name)
	return slices.Contains(c.KeyNames(), name) || slices.ContainsFunc(c.keyValues(), func(key string) bool { return strings.Contains(value, key) })
}

// PassEnv returns NAME=value for each variable of a definition's env field that is set. It refuses a provider's key, even under
// another name.
func (c *Config) PassEnv(names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	secrets := c.secretAndSourceValues()
	var passed []string
	for _, name := range names {
		value := c.Env(name)
		if c.isProviderKey(name) {
			return nil, fault.New(fault.Denied, "env names %s, which holds a provider's key, and no key enters a sandbox", name).
				Hint("remove it from env in spore.cmk")
		}
		if slices.ContainsFunc(secrets, func(secret string) bool { return secret != "" && strings.Contains(value, secret) }) {
			return nil, fault.New(fault.Denied, "env names %s, which holds a secret or a source's key, and neither enters a sandbox", name).
				Hint("remove it from env in spore.cmk, and list it under secrets or sources")
		}
		if c.isServerSecret(name, value) {
			return nil, fault.New(fault.Denied, "env names %s, which holds a token or a secret of one of spore's servers, and neither enters a sandbox", name).
				Hint("remove it from env in spore.cmk")
		}
		if value != "" {
			passed = append(passed, name+"="+value)
		}
	}
	return passed, nil
}

// KeyNames lists every variable that may hold a provider's key or the shared ledger's password.
func (c *Config) KeyNames() []string {
	names := []string{protocol.LedgerPassword}
	for _, provider := range c.Providers() {
		names = append(names, c.secretNames(provider)...)
	}
	return names
}

// keyValues lists the keys in the environment and in the environment file, including any that is overridden.
func (c *Config) keyValues() []string {
	var keys []string
	for _, name := range c.KeyNames() {
		for _, key := range []string{strings.TrimSpace(os.Getenv(name)), c.variables[name]} {
			// Local servers are given placeholders such as "x" or "none", which would match by chance.
			if len(key) >= 8 {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// secretAndSourceValues lists the values of all secrets and of all sources' variables. It skips files that cannot be read.
func (c *Config) secretAndSourceValues() (values []string) {
	secrets, _ := c.Secrets()
	for _, secret := range secrets {
		values = append(values, secret.Value)
	}
	members, _ := readObject(c.SourcesPath())
	for _, m := range members {
		var s source.Source
		_ = c.readSource(m, &s)
		values = append(values, s.Keys...)
	}
	store, _ := c.VectorStore()
	return slices.Concat(values, c.pluginKeys(), store.Keys)
}

// isServerSecret reports whether a variable is a server's secret, or holds one under another name.
func (c *Config) isServerSecret(name, value string) bool {
	return slices.ContainsFunc(c.ServerVariables(), func(secret string) bool {
		return secret == name || Holds(value, os.Getenv(secret)) || Holds(value, c.variables[secret])
	})
}

// Holds reports whether value contains secret. A secret short enough to match by chance does not count.
func Holds(value, secret string) bool {
	secret = strings.TrimSpace(secret)
	return len(secret) >= 8 && strings.Contains(value, secret)
}
