package config

import (
	"os"
	"path/filepath"
	"strings"
)

// PauseFile holds the reason for a pause. While it exists, no turn starts.
func (c *Config) PauseFile() string { return filepath.Join(c.StateDir, "paused") }

// Paused reports whether the user's spores are paused, and why.
func (c *Config) Paused() (why string, paused bool) {
	text, err := os.ReadFile(c.PauseFile())
	return strings.TrimSpace(string(text)), err == nil
}
