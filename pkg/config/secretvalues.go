package config

import (
	"maps"
	"os"
	"slices"
	"strings"
)

// SecretValues lists the keys and secrets that spore has been given. It leaves out those so short that they would match
// ordinary text.
func (c *Config) SecretValues() []string {
	values := append(c.keyValues(), c.secretAndSourceValues()...)
	for _, name := range c.ServerVariables() {
		values = append(values, strings.TrimSpace(os.Getenv(name)), c.variables[name])
	}
	return slices.DeleteFunc(values, func(value string) bool { return !Holds(value, value) })
}

// StoredNames lists the variables that the environment file sets.
func (c *Config) StoredNames() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.variables)), func(name string) bool { return !c.Stored(name) })
}

// Variables lists, in order, the variables that the file names as "${NAME}".
func (f ServerFile) Variables() (names []string) {
	for piece := range strings.SplitSeq(string(f.Text), `"`) {
		if name, named := reference(piece); named && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
