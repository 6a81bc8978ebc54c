// Package scaffold makes workspaces from sporangia, and revises their definitions.
package scaffold

import (
	"cmp"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/names"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/choice"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/config/hostdir"
	"github.com/spore/spore/pkg/config/sporangium"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// Options say what a spore is made from. The zero value uses the default sporangium.
type Options struct {
	// Model overrides the definition's. A script's path is taken from the working directory.
	Model      string
	Sporangium string
	// Effort and Temperature override the fields of those names.
	Effort, Temperature string
	// Like names a spore whose definition, precursors and other fixed files are copied.
	Like string
	// Definition is the text of a spore.cmk. DefinitionName is its name in errors.
	Definition     []byte
	DefinitionName string
	// Plugins are added to those that the definition names.
	Plugins []string

	Budget workspace.Budget
}

// Defined is a spore that has just been made or changed.
type Defined struct {
	Name    string `json:"name"`
	Dir     string `json:"dir"`
	Model   string `json:"model"`
	Revised bool   `json:"revised"`
	// NotReady, if set, is why its model, one of its plugins or a directory that it is lent cannot be used yet.
	NotReady *fault.Error `json:"notReady,omitempty"`
	// Unpriced means that its model has no price, so its limits count it at the highest known one.
	Unpriced bool `json:"unpriced,omitempty"`
}

// Define makes a spore, atomically. If the spore exists and options has a Definition, it replaces the spore's spore.cmk and
// keeps the rest.
func Define(cfg *config.Config, name string, options Options) (Defined, error) {
	ws, err := lookup.Workspace(cfg, name)
	if err == nil {
		return redefine(cfg, ws, options)
	}
	if name != "." && names.Check(name) != nil {
		return Defined{}, names.Check(name)
	}
	if name == "." || !fault.Is(err, fault.UnknownSpore) {
		return Defined{}, err
	}
	// Copy the default sporangium into the configuration, for the user to edit. That is optional, so a failure is ignored.
	_ = sporangium.EditDefault(cfg.Dir, func(_ string, text []byte) ([]byte, error) { return text, nil })
	seed, err := NewBlueprint(cfg, name, options)
	if err != nil {
		return Defined{}, err
	}
	ws, err = Install(cfg, func(staged workspace.Workspace) (string, error) {
		return name, seed.LayOutWithRecord(staged)
	})
	if err != nil {
		return Defined{}, err
	}
	return Describe(cfg, ws, seed.Model, false), nil
}

func redefine(cfg *config.Config, ws workspace.Workspace, options Options) (Defined, error) {
	if options.Definition == nil || options.Sporangium != "" || options.Like != "" {
		return Defined{}, fault.New(fault.Exists, "%s already exists", ws.Name).
			Hint("change it with spore edit %s, or with --definition FILE alone", ws.Name)
	}
	if lead, err := DefinitionOwner(ws); err != nil {
		return Defined{}, err
	} else if lead.Name != ws.Name {
		return Defined{}, fault.New(fault.Usage, "%s is a conversation of %s, and shares its definition", ws.Name, lead.Name).
			Hint("spore define %s --definition FILE changes it for all of them", lead.Name)
	}
	revised, err := Revise(cfg, ws, func(_ string, current []byte) ([]byte, error) { return Complete(cfg, ws.Name, options, current) })
	if err != nil {
		return Defined{}, err
	}
	settings, _ := ws.Settings()
	return revised, atomicfile.Replace(ws.Path(workspace.SettingFile), EncodeSettings(CallerPath(), settings.Sporangium), 0o600)
}

// Complete checks options.Definition, and fills in its name and model. If it names no model, the model of the definition
// current is kept.
func Complete(cfg *config.Config, name string, options Options, current []byte) ([]byte, error) {
	text, _, err := completeDefinition(cfg, name, options, func() (string, error) {
		if model := WrittenModel(workspace.Definition, current); model != "" {
			return model, nil
		}
		return DefaultModel(cfg)
	})
	return text, err
}

// Revise replaces a spore.cmk with the result of change, if that parses. A running turn keeps the old definition.
func Revise(cfg *config.Config, ws workspace.Workspace, change func(path string, text []byte) ([]byte, error)) (Defined, error) {
	var revised *definition.Definition
	path := ws.Path(workspace.Definition)
	err := textfile.Update(path, frontmatter.MaxSize, func(before []byte) ([]byte, error) {
		after, err := change(path, before)
		if err == nil {
			revised, err = definition.Parse(path, after)
		}
		if err == nil {
			_, err = cfg.PassEnv(revised.Env)
		}
		return after, err
	})
	if err != nil {
		return Defined{}, err
	}
	return Describe(cfg, ws, revised.Model, true), nil
}

// Describe says whether a spore that has just been made or changed is ready for a turn.
func Describe(cfg *config.Config, ws workspace.Workspace, model string, revised bool) Defined {
	_, err := cfg.Route(model, ws.Shared().Dir)
	if def, unread := definition.Load(ws.Path(workspace.Definition)); err == nil && unread == nil {
		err = cmp.Or(PluginReady(cfg, def.Plugins...), checkLent(cfg, def))
	}
	price, _ := cfg.Price(model)
	return Defined{Name: ws.Name, Dir: ws.Dir, Model: model, Revised: revised, NotReady: fault.From(err, fault.Usage), Unpriced: price.Unpriced}
}

func checkLent(cfg *config.Config, def *definition.Definition) error {
	for _, grant := range def.All() {
		if _, err := hostdir.Resolve(grant.Path, cfg); err != nil {
			return err
		}
	}
	return nil
}

// completeDefinition checks options.Definition as it was written, so that errors have its line numbers, and then
// gives it a name and a model.
func completeDefinition(cfg *config.Config, name string, options Options, fallback func() (string, error)) (text []byte, model string, err error) {
	file, text := cmp.Or(options.DefinitionName, workspace.Definition), options.Definition
	template, err := definition.ParseTemplate(file, text)
	if err != nil {
		return nil, "", err
	}
	if _, err := cfg.PassEnv(template.Env); err != nil {
		return nil, "", err
	}
	if model = template.Model; options.Model != "" {
		model, err = CheckModel(cfg, options.Model)
	} else if model == "" {
		model, err = fallback()
	}
	if err == nil && template.Name != name {
		text, err = frontmatter.Set(file, text, "name", name)
	}
	if err == nil && template.Model != model {
		text, err = frontmatter.Set(file, text, "model", model)
	}
	if err == nil {
		text, err = setControls(file, text, options)
	}
	if err == nil && len(options.Plugins) > 0 {
		text, err = addPlugins(cfg, file, text, template.Plugins, options.Plugins)
	}
	return text, model, err
}

func setControls(file string, text []byte, options Options) (_ []byte, err error) {
	if options.Effort != "" {
		if _, err := definition.ParseEffort(options.Effort); err != nil {
			return nil, fault.New(fault.Usage, "effort: %w", err)
		}
		text, err = frontmatter.Set(file, text, "effort", options.Effort)
	}
	if err == nil && options.Temperature != "" {
		if _, err := definition.ParseTemperature(options.Temperature); err != nil {
			return nil, fault.New(fault.Usage, "temperature: %w", err)
		}
		text, err = frontmatter.Set(file, text, "temperature", options.Temperature)
	}
	return text, err
}

// PrepareRecord creates or migrates a workspace's record, and wakes the programs that follow its events.
func PrepareRecord(ws workspace.Workspace) error {
	opened, err := record.Open(ws)
	if err == nil {
		opened.Ring()
		opened.Close()
	}
	return err
}

// DefinitionOwner returns the spore whose spore.cmk must be edited to change ws. A conversation's own file is only a copy.
func DefinitionOwner(ws workspace.Workspace) (workspace.Workspace, error) {
	if file := choice.Of(ws).Config; file != "" && ws.IsConversation() {
		return ws, fault.New(fault.Usage, "%s takes its definition from %s", ws.Name, file).Hint("edit that file")
	}
	return ws.Lead(), nil
}
