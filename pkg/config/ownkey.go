package config

import (
	"slices"
	"strings"
)

// IsOwnKey reports whether a variable is, or holds, a provider's key or a secret of one of spore's servers.
func (c *Config) IsOwnKey(name string) bool {
	value := c.Env(name)
	return slices.Contains(c.KeyNames(), name) || c.serves(name, value) ||
		slices.ContainsFunc(c.keyValues(), func(key string) bool { return strings.Contains(value, key) })
}
