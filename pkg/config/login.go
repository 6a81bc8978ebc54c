package config

import "path/filepath"

// PlanProvider is the provider whose calls are paid for by a ChatGPT plan, unless it has a key.
const PlanProvider = "chatgpt"

// LoginPath is where the sign-in to PlanProvider is stored. It is beside the ledger, where the broker may write and no sandbox
// can read.
func (c *Config) LoginPath() string { return filepath.Join(c.StateDir, "logins", PlanProvider+".json") }
