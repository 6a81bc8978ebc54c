package config

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
)

// Allowance records that a plugin may be used on this machine.
type Allowance struct {
	// Digest is a hash of the plugin's content, and Stamp a hash of its inodes. A plugin that ships with spore has neither.
	Digest   string            `json:"digest,omitempty"`
	Stamp    string            `json:"stamp,omitempty"`
	Settings map[string]string `json:"settings,omitempty"`
	// Keys names the variables that its sources send.
	Keys []string `json:"keys,omitempty"`
}

func (c *Config) allowancePath() string { return filepath.Join(c.Dir, "plugins.json") }

// Allowances returns the Allowance of each allowed plugin, by name.
func (c *Config) Allowances() (map[string]Allowance, error) {
	text, err := textfile.ReadIfAny(c.allowancePath(), MaxSize)
	if err != nil {
		return nil, err
	}
	return c.parseAllowances(text)
}

func (c *Config) parseAllowances(text []byte) (map[string]Allowance, error) {
	members, err := parseFile(c.allowancePath(), text)
	allowed := map[string]Allowance{}
	if err == nil && json.Unmarshal(members.encode(), &allowed) != nil {
		err = fault.New(fault.BadConfig, "%s is malformed", c.allowancePath()).Hint("remove it, and run spore plugin allow again")
	}
	return allowed, err
}

// UpdateAllowances changes the allowances under a lock.
func (c *Config) UpdateAllowances(change func(map[string]Allowance) error) error {
	return textfile.Update(c.allowancePath(), MaxSize, func(before []byte) ([]byte, error) {
		allowed, err := c.parseAllowances(before)
		if err == nil {
			err = change(allowed)
		}
		if err != nil {
			return nil, err
		}
		after, err := json.MarshalIndent(allowed, "", "  ")
		return append(after, '\n'), err
	})
}

// pluginKeys lists the values that allowed plugins' sources send.
func (c *Config) pluginKeys() (values []string) {
	allowed, _ := c.Allowances()
	for _, allowance := range allowed {
		for _, name := range allowance.Keys {
			if value := c.sourceVariable(name); len(value) >= MinSecret {
				values = append(values, value)
			}
		}
	}
	return values
}

// sourceVariable is the value that a source gets for ${name}. As with a provider, X_API_SK may replace X_API_KEY.
func (c *Config) sourceVariable(name string) string {
	if c.lookup != nil {
		return c.lookup(name)
	}
	value := strings.TrimSpace(c.Env(name))
	if service, isKey := strings.CutSuffix(name, "_API_KEY"); isKey && value == "" {
		return strings.TrimSpace(c.Env(service + "_API_SK"))
	}
	return value
}
