// Package config is the machine's configuration: config.json and the environment file.
//
//	c, err := config.Load()
//	route, err := c.Route("anthropic/claude-sonnet-5-5", workspace)
//
// A Config is a snapshot. Methods that write first change the files, atomically and under a lock, and then update the snapshot.
package config

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/base/userdir"
	"github.com/spore/spore/pkg/fault"
)

// MaxSize is the limit on each file.
const MaxSize = units.MB

// Config is the settings that apply to all of a user's spores.
type Config struct {
	// Dir holds the configuration, StateDir the ledger, and Home the workspaces. None need exist yet.
	Dir, StateDir, Home string
	// Contain is whether a turn gets namespaces of its own.
	Contain bool
	// Turns is how many turns may run at once.
	Turns                  int
	LargestFile, FreeFloor int64
	// SpendPerDay and SpendPerMonth are zero when there is no limit.
	SpendPerDay, SpendPerMonth money.Micros
	// Ledger is the address of the database that machines share as their ledger, if any. It holds no password.
	Ledger string
	// CheckScript, if set, is how Route checks the text of a scripted model. The runner leaves it unset, since the broker
	// checks.
	CheckScript func(path, text string) error

	added     map[string]Provider
	prices    map[string]Price
	variables map[string]string
	// lookup, if set, supplies the values of sources' variables in place of the environment.
	lookup func(name string) string
	// asked, if set, is called with the name of each variable that is read.
	asked func(name string)
}

// Load reads the configuration. Missing files leave the defaults.
func Load() (*Config, error) {
	c, err := LoadSettings()
	if err != nil {
		return nil, err
	}
	text, err := textfile.ReadIfAny(c.EnvironmentPath(), MaxSize)
	if err != nil {
		return nil, err
	}
	if c.variables, err = ParseEnvironment(c.EnvironmentPath(), text); err != nil {
		return nil, err
	}
	return c, nil
}

// Data returns a copy without the function fields, so that reflect.DeepEqual can compare two configurations.
func (c *Config) Data() *Config {
	data := *c
	data.CheckScript, data.lookup, data.asked = nil, nil, nil
	return &data
}

// LoadSettings is Load without the environment file, for callers that need no key.
func LoadSettings() (*Config, error) {
	c, err := Locate()
	if err != nil {
		return nil, err
	}
	text, err := textfile.ReadIfAny(c.Path(), MaxSize)
	if err != nil {
		return nil, err
	}
	if err := c.readSettings(text); err != nil {
		return nil, err
	}
	return c, nil
}

// Locate returns the default settings and reads no file, so that a broken file can still be found and fixed.
func Locate() (*Config, error) {
	c := &Config{}
	var err error
	if c.Dir, err = userdir.Config(); err != nil {
		return nil, err
	}
	if c.StateDir, err = userdir.State(); err != nil {
		return nil, err
	}
	return c, c.readSettings(nil)
}

// Path is where config.json is.
func (c *Config) Path() string { return filepath.Join(c.Dir, "config.json") }

// EnvironmentPath is where the file of keys is.
func (c *Config) EnvironmentPath() string { return filepath.Join(c.Dir, "environment") }

// ExpandHome replaces a leading ~ or $HOME.
func ExpandHome(path string) (string, error) {
	first, rest, _ := strings.Cut(path, "/")
	if first != "~" && first != "$HOME" && first != "${HOME}" {
		return path, nil
	}
	home := os.Getenv("HOME")
	if !filepath.IsAbs(home) {
		return "", fault.New(fault.BadConfig, "cannot find %s, as HOME is not an absolute path", path).Hint("set HOME")
	}
	return filepath.Join(home, rest), nil
}

// DataDir holds what spore installs for the user. Unlike the other directories, a sandbox may be shown parts of it.
func DataDir() (string, error) { return userdir.Data() }
