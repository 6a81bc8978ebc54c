package config

import (
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/textfile"
)

// Env returns a variable from the process's environment or, if it is empty there, from the environment
// file. The file never enters the process's environment, so no child inherits it.
func (c *Config) Env(name string) string {
	if value := os.Getenv(name); value != "" {
		return value
	}
	return c.variables[name]
}

// Stored reports whether the environment file sets a variable.
func (c *Config) Stored(name string) bool { return c.variables[name] != "" }

// CheckKey refuses a key that could not travel in a header. The error calls it what, and never shows it.
func CheckKey(what, key string) error {
	if !fitsHeader(key) {
		return fault.New(MissingKey, "%s has a space or a character that no key has", what).Hint("copy the key again")
	}
	return nil
}

// KeyNames lists every variable that a provider's key is looked for in.
func (c *Config) KeyNames() []string {
	var names []string
	for _, provider := range c.Providers() {
		names = append(names, provider.KeyNames()...)
	}
	return names
}

// keyValues lists the keys in either place, even one that the other place overrides.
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

// PassEnv gives NAME=value for each of a definition's env that is set. It refuses a variable that is a
// provider's key, or holds one under another name.
func (c *Config) PassEnv(names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	keyNames, keys, secrets := c.KeyNames(), c.keyValues(), c.entrusted()
	var passed []string
	for _, name := range names {
		value := c.Env(name)
		if slices.Contains(keyNames, name) || slices.ContainsFunc(keys, func(key string) bool { return strings.Contains(value, key) }) {
			return nil, fault.New(fault.Denied, "env names %s, which holds a provider's key, and no key enters a sandbox", name).
				Hint("remove it from env in spore.cmk")
		}
		if slices.ContainsFunc(secrets, func(secret string) bool { return secret != "" && strings.Contains(value, secret) }) {
			return nil, fault.New(fault.Denied, "env names %s, which holds a secret or a source's key, and neither enters a sandbox", name).
				Hint("remove it from env in spore.cmk, and list it under secrets or sources")
		}
		if c.serves(name, value) {
			return nil, fault.New(fault.Denied, "env names %s, which holds a token or a secret of one of spore's servers, and neither enters a sandbox", name).
				Hint("remove it from env in spore.cmk")
		}
		if value != "" {
			passed = append(passed, name+"="+value)
		}
	}
	return passed, nil
}

// SetEnv stores a variable in the environment file, which only its owner can then read.
func (c *Config) SetEnv(name, value string) error {
	if !textfile.IsVariable(name) || strings.ContainsFunc(value, unicode.IsControl) {
		return fault.New(fault.Usage, "%q needs a plain name and a value of one line", name)
	}
	path := c.EnvironmentPath()
	if err := os.Chmod(path, 0o600); err != nil && !os.IsNotExist(err) {
		return textfile.OpenError(path, err)
	}
	return textfile.Update(path, MaxSize, func(before []byte) ([]byte, error) {
		lines, err := textfile.Lines(Invalid, path, before)
		if err != nil {
			return nil, err
		}
		lines = slices.DeleteFunc(lines, func(line string) bool {
			assigned, _, ok := assignment(line)
			return ok && assigned == name
		})
		if last := len(lines) - 1; last >= 0 && lines[last] == "" {
			lines = lines[:last]
		}
		after := textfile.Join(append(lines, name+"="+textfile.Quote(value), ""), before)
		variables, err := parseEnvironment(path, after)
		if err == nil {
			c.variables = variables
		}
		return after, err
	})
}

// parseEnvironment never quotes a line in an error, since any of it may be a key. As in a shell, the last
// assignment to a name wins; unlike in one, nothing is expanded.
func parseEnvironment(path string, text []byte) (map[string]string, error) {
	if len(text) == 0 {
		return nil, nil
	}
	lines, err := textfile.Lines(Invalid, path, text)
	if err != nil {
		return nil, err
	}
	variables := map[string]string{}
	for i, line := range lines {
		if textfile.Blank(line) {
			continue
		}
		name, written, ok := assignment(line)
		if !ok {
			return nil, fault.New(Invalid, "%s:%d: this line sets no variable", path, i+1).Hint("write NAME=value, or start it with #")
		}
		if start := strings.TrimSpace(written); start != "" && (start[0] == '"' || start[0] == '\'') {
			if _, rest, closed := textfile.Quoted(start); !closed || !textfile.Blank(rest) {
				return nil, fault.New(Invalid, "%s:%d: the quotes do not enclose the value", path, i+1).Hint("close them at the end of the line")
			}
		}
		variables[name], _ = textfile.Value(written)
	}
	return variables, nil
}

func assignment(line string) (name, written string, ok bool) {
	name, written, ok = strings.Cut(line, "=")
	words := strings.Fields(name)
	if len(words) == 2 && words[0] == "export" {
		words = words[1:]
	}
	if !ok || len(words) != 1 || !textfile.IsVariable(words[0]) {
		return "", "", false
	}
	return words[0], written, true
}
