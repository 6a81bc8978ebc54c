package config

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
)

// The files of spore's servers, in the configuration directory.
const (
	APIFile       = "api.json"
	HooksFile     = "hooks.json"
	AddressesFile = "addresses.json"
	BotFiles      = "telegram/*.json"
)

// ServerFile is one server's settings, whose secrets are written as "${VARIABLE}".
type ServerFile struct {
	Path string `json:"path"`
	// Text is empty if there is no such file.
	Text []byte `json:"text"`
	// Stored has what the environment file holds for each variable that the text names.
	Stored map[string]string `json:"stored"`
}

// ServerFile reads a file of the configuration directory.
func (c *Config) ServerFile(name string) (file ServerFile, err error) {
	file = ServerFile{Path: filepath.Join(c.Dir, name), Stored: map[string]string{}}
	if isBot, _ := filepath.Match(BotFiles, name); isBot {
		implied := botVariable(botName(name))
		file.Stored[implied] = c.variables[implied]
	}
	if file.Text, err = textfile.ReadIfAny(file.Path, MaxSize); err != nil {
		return file, err
	}
	text, err := textfile.Text(fault.BadConfig, file.Path, file.Text)
	// The text is not parsed, so that its secrets stay protected while it is broken.
	for piece := range strings.SplitSeq(text, `"`) {
		if variable, named := reference(piece); named {
			file.Stored[variable] = c.variables[variable]
		}
	}
	return file, err
}

// reference accepts only a string that is exactly ${NAME}, so that a prompt can mention ${HOME} as plain text.
func reference(text string) (name string, ok bool) {
	name, opened := strings.CutPrefix(strings.TrimSpace(text), "${")
	name, closed := strings.CutSuffix(name, "}")
	return name, opened && closed && textfile.IsVariable(name)
}

// Env is Config.Env for the variables that the file names.
func (f ServerFile) Env(name string) string {
	return strings.TrimSpace(cmp.Or(os.Getenv(name), f.Stored[name]))
}

// ServerVariables lists the variables that the servers' files name. Each holds a secret.
func (c *Config) ServerVariables() (names []string) {
	files := []string{APIFile, HooksFile, AddressesFile}
	for _, bot := range c.BotNames() {
		files = append(files, BotFile(bot))
	}
	for _, name := range files {
		file, _ := c.ServerFile(name)
		for variable := range file.Stored {
			names = append(names, variable)
		}
	}
	return names
}

// DropSecret removes the variable VariableFor(kind, name) from the environment file, unless a server's file still uses it.
func (c *Config) DropSecret(kind, name string) error {
	if variable := VariableFor(kind, name); c.Stored(variable) && !slices.Contains(c.ServerVariables(), variable) {
		return c.replaceEnv(variable)
	}
	return nil
}

// EditServerFile sets the value at a path of keys. A nil value removes the key. Nothing is written unless check accepts the
// result.
func (c *Config) EditServerFile(name string, keys []string, value any, check func(before, after ServerFile) error) error {
	path := filepath.Join(c.Dir, name)
	var encoded json.RawMessage
	if value != nil {
		encoded = literal(value)
	}
	return setMember(path, keys, encoded, func(before, after []byte) error {
		return check(ServerFile{Path: path, Text: before}, ServerFile{Path: path, Text: after})
	})
}

// VariableFor names the variable for the secret of a hook, an address or the like, such as SPORE_HOOK_MY_CI.
func VariableFor(kind, name string) string {
	return strings.ToUpper("SPORE_" + kind + "_" + strings.ReplaceAll(name, "-", "_"))
}
