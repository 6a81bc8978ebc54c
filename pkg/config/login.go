package config

import "path/filepath"

// PlanProvider is the provider whose calls a ChatGPT plan pays for, where it has no key.
const PlanProvider = "chatgpt"

// LoginPath is where that sign-in is kept: with the ledger, which the broker may write and no sandbox sees.
func (c *Config) LoginPath() string { return filepath.Join(c.StateDir, "logins", PlanProvider+".json") }
