package config

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/config/preset"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
)

const (
	scriptProvider = "script"
	maxScript      = 4 * units.MB
)

// Route gathers all that a call to a model needs, its key included. A script is looked for in dir.
func (c *Config) Route(model, dir string) (protocol.Route, error) {
	name, id, err := definition.SplitModel(model)
	if err != nil {
		return protocol.Route{}, err
	}
	route := protocol.Route{Model: model, Provider: name, ID: id}
	if route.Price, err = c.Price(model); err != nil {
		return protocol.Route{}, err
	}
	if name == scriptProvider {
		route.API = protocol.Script
		route.Script, err = c.readScript(id, dir)
		return route, err
	}
	provider, err := c.Provider(name)
	if err != nil {
		return protocol.Route{}, err
	}
	known := route.Price
	route = provider.locate(id)
	route.Price = known
	if err := c.addAccess(&route, provider); err != nil || route.KeyCommand || route.AWS.ID != "" {
		return route, err
	}
	variable := c.KeyName(provider)
	if variable == "" && name == PlanProvider {
		route.Login = c.LoginPath()
		if _, err := os.Stat(route.Login); err != nil {
			return protocol.Route{}, fault.New(fault.MissingKey, "%s needs a sign-in", model).Hint("spore provider login %s", name)
		}
	} else if variable == "" && provider.NeedsKey() {
		missing := fault.New(fault.MissingKey, "%s needs a key, and %s is not set", model, provider.KeyNames()[0])
		if preset.Serving(route).Example != "" {
			return protocol.Route{}, missing.Hint("put it in %s, or add the provider with --key-command; see spore-providers(7)", c.EnvironmentPath())
		}
		return protocol.Route{}, missing.Hint("export it, or put it in %s", c.EnvironmentPath())
	}
	if err := c.CheckAddress(provider); err != nil {
		return protocol.Route{}, err
	}
	route.Key = strings.TrimSpace(c.Env(variable))
	route.KeyPlace = cmp.Or(variable, provider.KeyNames()[0]) + ", in your shell or in " + c.EnvironmentPath()
	return route, CheckKey(variable, route.Key)
}

// readScript reads a scripted model's file. A script in the workspace must not be a link out of it, since the agent may have
// made the link.
func (c *Config) readScript(file, dir string) (string, error) {
	path := file
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, file)
	}
	var text []byte
	inside, err := filepath.Rel(dir, path)
	if err == nil && filepath.IsLocal(inside) {
		text, err = textfile.ReadIn(dir, inside, maxScript)
	} else {
		text, err = textfile.Read(path, maxScript)
	}
	if err != nil {
		return "", fault.From(err, fault.BadConfig).Hint("script/FILE names a file of replies, by its absolute path or from the workspace")
	}
	// The route travels as JSON, which carries only UTF-8.
	decoded, err := textfile.Text(fault.BadConfig, path, text)
	if err == nil && c.CheckScript != nil {
		err = c.CheckScript(path, decoded)
	}
	return decoded, err
}

// AbsoluteModel makes the FILE in script/FILE absolute, starting from the working directory. It is for models typed on a
// command line. Any other model is returned unchanged.
func AbsoluteModel(model string) (string, error) {
	file, scripted := strings.CutPrefix(model, scriptProvider+"/")
	if !scripted || file == "" {
		return model, nil
	}
	file, err := ExpandHome(file)
	if err == nil {
		file, err = filepath.Abs(file)
	}
	return scriptProvider + "/" + file, err
}
