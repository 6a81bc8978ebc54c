package config

import (
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
)

// Env returns a variable from the process's environment or, if it is empty there, from the environment
// file. The file never enters the process's environment, so no child inherits it.
func (c *Config) Env(name string) string {
	if c.asked != nil {
		c.asked(name)
	}
	if value := os.Getenv(name); value != "" {
		return value
	}
	return c.variables[name]
}

// VariablesOf calls read, and returns the names of the variables that it looked up.
func (c *Config) VariablesOf(read func(*Config)) (names []string) {
	watched := *c
	watched.asked = func(name string) { names = append(names, name) }
	read(&watched)
	return names
}

// Stored reports whether the environment file sets a variable.
func (c *Config) Stored(name string) bool { return c.variables[name] != "" }

// StoredValue is the value of a variable in the environment file. It ignores this process's environment.
func (c *Config) StoredValue(name string) string { return c.variables[name] }

// CheckKey refuses a key that could not be sent in an HTTP header. The error names the key as what, and never shows it.
func CheckKey(what, key string) error {
	if !fitsHeader(key) {
		return fault.New(fault.MissingKey, "%s has a space or a character that no key has", what).Hint("copy the key again")
	}
	return nil
}

// BareKey extracts a pasted key from its quotes, or from a line such as `export LAB_API_KEY=...`.
func BareKey(text string) string {
	text = strings.TrimSpace(text)
	if name, value, ok := assignment(text); ok && strings.Contains(name, "_") && strings.Trim(value, "=") != "" {
		text = strings.TrimSpace(value)
	}
	return strings.Trim(text, `"'`)
}

// SetEnv stores a variable in the environment file, which only its owner can then read.
func (c *Config) SetEnv(name, value string) error {
	if !textfile.IsVariable(name) || strings.ContainsFunc(value, unicode.IsControl) {
		return fault.New(fault.Usage, "%q needs a plain name and a value of one line", name)
	}
	return c.replaceEnv(name, name+"="+textfile.Quote(value))
}

// replaceEnv takes every assignment to a name out of the environment file, and adds lines.
func (c *Config) replaceEnv(name string, added ...string) error {
	path := c.EnvironmentPath()
	if err := os.Chmod(path, 0o600); err != nil && !os.IsNotExist(err) {
		return textfile.OpenError(path, err)
	}
	return textfile.Update(path, MaxSize, func(before []byte) ([]byte, error) {
		lines, err := textfile.Lines(fault.BadConfig, path, before)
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
		after := textfile.Join(slices.Concat(lines, added, []string{""}), before)
		variables, err := ParseEnvironment(path, after)
		if err == nil {
			c.variables = variables
		}
		return after, err
	})
}

// ParseEnvironment reads lines of NAME=value. As in a shell, the last assignment to a name wins. Unlike a shell, it expands
// nothing. Its errors never quote a line, since any part of one may be a key.
func ParseEnvironment(path string, text []byte) (map[string]string, error) {
	if len(text) == 0 {
		return nil, nil
	}
	lines, err := textfile.Lines(fault.BadConfig, path, text)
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
			return nil, fault.New(fault.BadConfig, "%s:%d: this line sets no variable", path, i+1).Hint("write NAME=value, or start it with #")
		}
		if start := strings.TrimSpace(written); start != "" && (start[0] == '"' || start[0] == '\'') {
			if _, rest, closed := textfile.Quoted(start); !closed || !textfile.Blank(rest) {
				return nil, fault.New(fault.BadConfig, "%s:%d: the quotes do not enclose the value", path, i+1).Hint("close them at the end of the line")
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
