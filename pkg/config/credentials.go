package config

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/scrub"
)

// Credentials lists every key, token and secret that spore has been given. It skips files that cannot be read.
func (c *Config) Credentials() []string {
	// A local server's "lm-studio" or "not-needed" is not a real key, and may also appear in ordinary text.
	values := c.keyValues()
	for _, provider := range c.Providers() {
		values = append(values, provider.writtenKeys()...)
	}
	values = slices.DeleteFunc(values, func(key string) bool {
		return len(key) < 8 || len(key) < 12 && strings.Trim(key, "abcdefghijklmnopqrstuvwxyz-") == ""
	})
	values = append(values, c.secretAndSourceValues()...)
	for _, name := range c.ServerVariables() {
		values = append(values, os.Getenv(name), c.variables[name])
	}
	for _, value := range c.variables {
		if scrub.LooksRandom(value) {
			values = append(values, value)
		}
	}
	logins, _ := os.ReadDir(filepath.Dir(c.LoginPath()))
	for _, file := range logins {
		var login struct{ Access, Refresh, Secret string }
		if text, err := os.ReadFile(filepath.Join(filepath.Dir(c.LoginPath()), file.Name())); err == nil && json.Unmarshal(text, &login) == nil {
			values = append(values, login.Access, login.Refresh, login.Secret)
		}
	}
	return values
}
