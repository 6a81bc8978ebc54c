package spore

import (
	"cmp"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/config/sporangium"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// DefineOptions say what a spore is made from. With none, it is the default sporangium.
type DefineOptions struct {
	// Model overrides the definition's. A script's path is taken from the working directory.
	Model      string
	Sporangium string
	// Like names a spore whose definition, precursors and other fixed files are copied.
	Like string
	// Definition is the text of a spore.cmk, and DefinitionName what errors call it.
	Definition     []byte
	DefinitionName string
	// Plugins are added to those that the definition names.
	Plugins []string

	budget workspace.Budget
}

// Defined is a spore that has just been made or changed.
type Defined struct {
	Name    string `json:"name"`
	Dir     string `json:"dir"`
	Model   string `json:"model"`
	Revised bool   `json:"revised"`
	// NotReady is why its model cannot be called, or a plugin used, yet.
	NotReady *Error `json:"notReady,omitempty"`
	// Unpriced means that its limits count its model at the dearest known price.
	Unpriced bool `json:"unpriced,omitempty"`
}

// Define makes a spore, all at once or not at all. Given a Definition for one that exists, it replaces
// that spore's spore.cmk and keeps the rest.
func (h *Host) Define(name string, options DefineOptions) (Defined, error) {
	ws, err := h.Workspace(name)
	if err == nil {
		return h.redefine(ws, options)
	}
	if name == "." || !fault.Is(err, workspace.Unknown) {
		return Defined{}, err
	}
	// The copy is only an offer to edit, so a configuration that cannot be written is no obstacle.
	_ = sporangium.EditDefault(h.Config.Dir, func(_ string, text []byte) ([]byte, error) { return text, nil })
	seed, err := h.seed(name, options)
	if err != nil {
		return Defined{}, err
	}
	ws, err = h.install(func(staged workspace.Workspace) (string, error) {
		return name, seed.layOutWithRecord(staged)
	})
	if err != nil {
		return Defined{}, err
	}
	return h.defined(ws, seed.model, false), nil
}

func (h *Host) redefine(ws workspace.Workspace, options DefineOptions) (Defined, error) {
	if options.Definition == nil || options.Sporangium != "" || options.Like != "" {
		return Defined{}, fault.New(fault.Exists, "%s already exists", ws.Name).
			Hint("change it with spore edit %s, or with --definition FILE alone", ws.Name)
	}
	if lead, err := owner(ws); err != nil {
		return Defined{}, err
	} else if lead.Name != ws.Name {
		return Defined{}, fault.New(fault.Usage, "%s is a thread of %s, and shares its definition", ws.Name, lead.Name).
			Hint("spore define %s --definition FILE changes it for the whole project", lead.Name)
	}
	revised, err := h.revise(ws, func(path string, current []byte) ([]byte, error) {
		text, _, err := h.complete(ws.Name, options, func() (string, error) {
			if model := writtenModel(path, current); model != "" {
				return model, nil
			}
			return h.DefaultModel()
		})
		return text, err
	})
	if err != nil {
		return Defined{}, err
	}
	settings, _ := ws.Settings()
	return revised, textfile.Replace(ws.Path(workspace.SettingFile), encodeSettings(callerPath(), settings.Sporangium), 0o600)
}

// revise replaces a spore.cmk with what change makes of it, if that parses. A running turn keeps the old one.
func (h *Host) revise(ws workspace.Workspace, change func(path string, text []byte) ([]byte, error)) (Defined, error) {
	var revised *definition.Definition
	path := ws.Path(workspace.Definition)
	err := textfile.Update(path, frontmatter.MaxSize, func(before []byte) ([]byte, error) {
		after, err := change(path, before)
		if err == nil {
			revised, err = definition.Parse(path, after)
		}
		if err == nil {
			_, err = h.Config.PassEnv(revised.Env)
		}
		return after, err
	})
	if err != nil {
		return Defined{}, err
	}
	return h.defined(ws, revised.Model, true), nil
}

func (h *Host) defined(ws workspace.Workspace, model string, revised bool) Defined {
	_, err := h.Config.Route(model, ws.Dir)
	if def, unread := definition.Load(ws.Path(workspace.Definition)); err == nil && unread == nil {
		err = h.pluginReady(def.Plugins...)
	}
	price, _ := h.Config.Price(model)
	return Defined{Name: ws.Name, Dir: ws.Dir, Model: model, Revised: revised, NotReady: fault.From(err, fault.Usage), Unpriced: price.Unpriced}
}

// complete checks options.Definition as it was written, so that errors have its line numbers, and then
// gives it a name and a model.
func (h *Host) complete(name string, options DefineOptions, fallback func() (string, error)) (text []byte, model string, err error) {
	file, text := cmp.Or(options.DefinitionName, workspace.Definition), options.Definition
	template, err := definition.ParseTemplate(file, text)
	if err != nil {
		return nil, "", err
	}
	if _, err := h.Config.PassEnv(template.Env); err != nil {
		return nil, "", err
	}
	if model = template.Model; options.Model != "" {
		model, err = h.typedModel(options.Model)
	} else if model == "" {
		model, err = fallback()
	}
	if err == nil && template.Name != name {
		text, err = frontmatter.Set(file, text, "name", name)
	}
	if err == nil && template.Model != model {
		text, err = frontmatter.Set(file, text, "model", model)
	}
	if err == nil && len(options.Plugins) > 0 {
		text, err = h.addPlugins(file, text, template.Plugins, options.Plugins)
	}
	return text, model, err
}

// announce creates or migrates a workspace's record, and wakes whoever follows it.
func announce(ws workspace.Workspace) error {
	opened, err := record.Open(ws)
	if err == nil {
		opened.Ring()
		opened.Close()
	}
	return err
}
