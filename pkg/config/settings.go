package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/base/suggest"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/fault"
)

// setting is a key of config.json that holds one value.
type setting struct {
	key string
	// initial is the default; empty is unset.
	initial string
	set     func(text string) error
	// get gives the value as the file holds it, or nil if it is unset.
	get func() any
}

// section is a key of config.json that holds an object of named entries.
type section struct {
	key string
	add func(name string, entry json.RawMessage) error
}

func (c *Config) settings() []setting {
	return []setting{
		bind("home", "~/.spore", &c.Home, parseDir, func(dir string) any { return dir }),
		bind("contain", "on", &c.Contain, parseSwitch, showSwitch),
		bind("turns", "8", &c.Turns, parseTurns, func(n int) any { return n }),
		bind("largestFile", "1GB", &c.LargestFile, parseLargestFile, showSize),
		bind("freeFloor", "2GB", &c.FreeFloor, units.ParseSize, showSize),
		bind("spendPerDay", "", &c.SpendPerDay, parseSpend, showSpend),
		bind("spendPerMonth", "", &c.SpendPerMonth, parseSpend, showSpend),
		bind(ledgerKey, "", &c.Ledger, parseLedger, showLedger),
	}
}

func (c *Config) sections() []section {
	return []section{
		{"providers", c.readProvider},
		{"prices", c.readPrice},
	}
}

func bind[T any](key, initial string, into *T, parse func(string) (T, error), show func(T) any) setting {
	return setting{key: key, initial: initial, get: func() any { return show(*into) }, set: func(text string) (err error) {
		*into, err = parse(text)
		return err
	}}
}

// readSettings replaces every setting that comes from config.json.
func (c *Config) readSettings(text []byte) error {
	members, err := parseFile(c.Path(), text)
	if err != nil {
		return err
	}
	*c = Config{Dir: c.Dir, StateDir: c.StateDir, variables: c.variables, added: map[string]Provider{}, prices: map[string]Price{}}
	for _, s := range c.settings() {
		if s.initial != "" {
			if err := s.set(s.initial); err != nil {
				return err
			}
		}
	}
	for _, m := range members {
		if err := c.readMember(m); err != nil {
			return fault.New(fault.BadConfig, "%s:%d: %s", c.Path(), m.line, err.Error())
		}
	}
	return nil
}

func (c *Config) readMember(m member) error {
	for _, s := range c.sections() {
		if s.key != m.key {
			continue
		}
		entries, err := parseObject(m.value)
		if err != nil {
			return fmt.Errorf("%s: %w", m.key, err)
		}
		for _, entry := range entries {
			if err := s.add(entry.key, entry.value); err != nil {
				return fmt.Errorf("%s: %s: %w", m.key, entry.key, err)
			}
		}
		return nil
	}
	s, err := c.setting(m.key)
	if err != nil {
		return err
	}
	if string(m.value) == "null" {
		if m.key == "home" || m.key == "contain" {
			return nil
		}
		// A template or jq writes null for a missing value, and that mistake must not remove a limit.
		return fmt.Errorf("%s: null is not a limit; give one, or run spore config rm %s", m.key, m.key)
	}
	if err := s.set(m.text()); err != nil {
		return fmt.Errorf("%s: %w", m.key, err)
	}
	return nil
}

func (c *Config) setting(key string) (setting, error) {
	settings := c.settings()
	if i := slices.IndexFunc(settings, func(s setting) bool { return s.key == key }); i >= 0 {
		return settings[i], nil
	}
	if key == "model" {
		return setting{}, fault.New(fault.Usage, "the model is kept in the default sporangium").
			Hint("remove this key, and run spore config set model PROVIDER/ID")
	}
	known := append(c.Keys(), "model")
	for _, s := range c.sections() {
		if s.key != key {
			known = append(known, s.key)
		}
	}
	return setting{}, fault.New(fault.Usage, "unknown setting %.40q", key).Hint("%s", suggest.Hint(key, known))
}

// Keys names the settings.
func (c *Config) Keys() []string {
	var keys []string
	for _, s := range c.settings() {
		keys = append(keys, s.key)
	}
	return keys
}

// Get returns the value in force: a string or a number, or nil if it is unset.
func (c *Config) Get(key string) (any, error) {
	s, err := c.setting(key)
	if err != nil {
		return nil, err
	}
	return s.get(), nil
}

// Set stores a value. A relative home is taken from the working directory.
func (c *Config) Set(key, text string) error {
	if key == ledgerKey {
		return c.setLedger(text)
	}
	value, err := c.parse(key, text)
	if err != nil {
		return err
	}
	return c.write(literal(value), key)
}

// write changes one value of config.json, provided that the file is then valid as a whole.
func (c *Config) write(value json.RawMessage, keys ...string) error {
	next := *c
	err := setMember(c.Path(), keys, value, func(_, after []byte) error { return next.readSettings(after) })
	if err == nil {
		*c = next
	}
	return err
}

// Check validates a value as Set does, but stores nothing.
func (c *Config) Check(key, text string) error {
	_, err := c.parse(key, text)
	return err
}

func (c *Config) parse(key, text string) (any, error) {
	trial := *c
	s, err := trial.setting(key)
	if err != nil {
		return nil, err
	}
	if key == "home" && text != "" && text[0] != '~' && text[0] != '$' {
		if text, err = filepath.Abs(text); err != nil {
			return nil, err
		}
	}
	if !utf8.ValidString(text) {
		return nil, textfile.NotText(key, text, "config.json")
	}
	if err := s.set(strings.TrimSpace(text)); err != nil {
		return nil, fault.New(fault.Usage, "%s: %s", key, err.Error())
	}
	return s.get(), nil
}

// Remove puts a setting back to its default. It also removes an unknown key that makes the file invalid.
func (c *Config) Remove(key string) error {
	if _, unknown := c.setting(key); unknown != nil {
		members, _ := readObject(c.Path())
		if _, written := members.find(key); !written {
			return unknown
		}
	}
	if key == ledgerKey {
		if err := c.dropLedgerPassword(); err != nil {
			return err
		}
	}
	return c.write(nil, key)
}

func parseDir(text string) (string, error) {
	dir, err := ExpandHome(text)
	if err == nil && !filepath.IsAbs(dir) {
		err = fmt.Errorf("%q is not an absolute path; start it with / or ~/", text)
	}
	return filepath.Clean(dir), err
}

func parseSwitch(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "on", "true", "yes":
		return true, nil
	case "off", "false", "no":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither on nor off", text)
}

func showSwitch(on bool) any {
	if on {
		return "on"
	}
	return "off"
}

func parseTurns(text string) (int, error) {
	const most = 4096
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > most {
		return 0, fmt.Errorf("%q is not a whole number from 1 to %d", text, most)
	}
	return n, nil
}

func parseLargestFile(text string) (int64, error) {
	size, err := units.ParseSize(text)
	if err == nil && size == 0 {
		err = errors.New("no file could be written; give a size above zero")
	}
	return size, err
}

func showSize(size int64) any { return units.FormatSize(size) }

// parseSpend refuses zero, because some people mean "no limit" by it and others "no spending".
func parseSpend(text string) (money.Micros, error) {
	amount, err := money.Parse(text)
	if err == nil && amount == 0 {
		err = errors.New("zero is ambiguous; remove the setting to lift the limit, or run spore pause to stop all turns")
	}
	return amount, err
}

func showSpend(amount money.Micros) any {
	if amount == 0 {
		return nil
	}
	return dollars(amount)
}

// dollars formats an amount as an exact JSON number.
func dollars(amount money.Micros) json.Number {
	return json.Number(strings.TrimSuffix(amount.Decimal(), ".00"))
}

// readEntry hands each key of an entry, as text, to its setter.
func readEntry(entry json.RawMessage, settings ...setting) error {
	members, err := parseObject(entry)
	if err != nil {
		return err
	}
	var known []string
	for _, s := range settings {
		known = append(known, s.key)
	}
	for _, m := range members {
		i := slices.Index(known, m.key)
		if i < 0 {
			return fmt.Errorf("unknown key %.40q; %s", m.key, suggest.Hint(m.key, known))
		}
		if err := settings[i].set(m.text()); err != nil {
			return fmt.Errorf("%s: %w", m.key, err)
		}
	}
	return nil
}
