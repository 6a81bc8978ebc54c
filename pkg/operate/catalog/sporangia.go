package catalog

import (
	"cmp"
	"context"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/config/sporangium"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner"
)

// Sporangium is a template, with its layers resolved.
type Sporangium struct {
	Name string `json:"name"`
	// Text is its spore.cmk. Definition is the parsed form, unless there is a Problem.
	Text       string                 `json:"text"`
	Definition *definition.Definition `json:"definition,omitempty"`
	Files      []sporangium.File      `json:"files"`
	Problem    *fault.Error           `json:"problem,omitempty"`
}

// Sporangia lists the names of the templates.
func Sporangia(cfg *config.Config) []string { return sporangium.Names(cfg.Dir) }

// OpenSporangium says what a spore made from a template would get.
func OpenSporangium(cfg *config.Config, name string) (Sporangium, error) {
	template, err := sporangium.Open(cfg.Dir, name)
	if err != nil {
		return Sporangium{}, err
	}
	origin, text, err := template.Read(workspace.Definition)
	s := Sporangium{Name: name, Text: string(text)}
	if err == nil {
		s.Definition, err = definition.ParseTemplate(origin, text)
	}
	files, unlisted := template.Files()
	s.Files, s.Problem = files, fault.From(cmp.Or(err, unlisted), fault.Usage)
	return s, nil
}

// Skills lists a spore's skills, including those that have a problem.
func Skills(cfg *config.Config, name string) ([]inspection.Skill, error) {
	ws, err := lookup.Workspace(cfg, name)
	if err != nil {
		return nil, err
	}
	return runner.Skills(ws, cfg)
}

// Libraries tries an example of each known tool and library in a spore's sandbox, and renews its libraries.md.
func Libraries(ctx context.Context, cfg *config.Config, name string) (string, error) {
	rec, err := lookup.Record(cfg, name)
	if err != nil {
		return "", err
	}
	defer rec.Close()
	return runner.Libraries(ctx, rec, cfg)
}
