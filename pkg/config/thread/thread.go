// Package thread keeps a thread's spore.cmk a true copy of the definition that it shares with its project.
//
//	def, err := thread.Load(ws) // for any spore, before anything runs as that spore
//
// The copy differs in its name, in its model, and in the fields that an editor has chosen for it.
package thread

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/workspace"
)

// Choices are what an editor has set for one thread. They outlive the editor.
type Choices struct {
	// Config is the absolute path of a definition that stands in for the project's. It is lent Project.
	Config  string `json:"config,omitempty"`
	Project string `json:"project,omitempty"`
	// Fields override those of the definition, and Fixed overrides Fields.
	Fields map[string]string `json:"fields,omitempty"`
	Fixed  map[string]string `json:"fixed,omitempty"`
	// Model, if it is set, takes the place of the copy's.
	Model string `json:"-"`
}

type state struct {
	Choices
	// Sums are those of the last two copies, since a crash may come between the writing of this and of the copy.
	Sums []string `json:"sums"`
}

// Is reports whether a spore is a thread of another.
func Is(ws workspace.Workspace) bool { return ws.Lead().Name != ws.Name }

// Load reads a spore's definition, having brought it up to date if the spore is a thread.
func Load(ws workspace.Workspace) (*definition.Definition, error) {
	if err := Follow(ws); err != nil {
		return nil, err
	}
	return definition.Load(ws.Path(workspace.Definition))
}

// Follow is Refresh with the choices as they are.
func Follow(ws workspace.Workspace) error { return Refresh(ws, func(*Choices) {}) }

// StandIn is the file that a thread has in place of its project's definition, or is empty.
func StandIn(ws workspace.Workspace) string {
	kept, _, _ := readState(ws)
	return kept.Config
}

// Refresh changes a thread's choices and copies its definition afresh, or does neither. It leaves any other spore alone.
// It writes the copy once, since a turn may start at any moment, and the project's own definition may be the wider.
func Refresh(ws workspace.Workspace, choose func(*Choices)) error {
	if !Is(ws) {
		return nil
	}
	path := ws.Path(workspace.Definition)
	return textfile.Update(path, frontmatter.MaxSize, func(before []byte) ([]byte, error) {
		kept, written, err := readState(ws)
		if err != nil {
			return nil, err
		}
		choose(&kept.Choices)
		after, err := kept.copyFor(ws, cmp.Or(kept.Model, frontmatter.Written(path, before, "model")))
		if err != nil {
			return nil, err
		}
		was, now := sum(before), sum(after)
		if before != nil && was != now && kept.Sums != nil && !slices.Contains(kept.Sums, was) {
			return nil, fault.New(fault.ThreadEdited, "%s has been edited, but it is only a copy of %s", path, kept.source(ws)).
				Hint("make the change in that file, and remove the copy")
		}
		if was != now || !slices.Contains(kept.Sums, now) {
			kept.Sums = []string{was, now}
		}
		if text, _ := json.Marshal(kept); string(text) != written {
			err = atomicfile.Replace(ws.Path(workspace.ThreadFile), text, 0o600)
		}
		return after, err
	})
}

func readState(ws workspace.Workspace) (_ state, written string, _ error) {
	kept := state{Choices: Choices{Fields: map[string]string{}, Fixed: map[string]string{}}}
	path := ws.Path(workspace.ThreadFile)
	text, err := textfile.ReadIfAny(path, frontmatter.MaxSize)
	if text != nil && json.Unmarshal(text, &kept) != nil {
		err = fault.New(fault.Usage, "%s is damaged", path).Hint("remove it, and the thread follows its project in everything")
	}
	return kept, string(text), err
}

// sum leaves out the model, which is the thread's own to change.
func sum(text []byte) string {
	if rest, err := frontmatter.Remove("", text, "model"); err == nil {
		text = rest
	}
	return fmt.Sprintf("%x", sha256.Sum256(text))
}

func (c Choices) source(ws workspace.Workspace) string {
	return cmp.Or(c.Config, ws.Lead().Path(workspace.Definition))
}

func (c Choices) copyFor(ws workspace.Workspace, model string) ([]byte, error) {
	file := c.source(ws)
	text, err := textfile.Read(file, frontmatter.MaxSize)
	if err != nil {
		return nil, err
	}
	template, err := definition.ParseTemplate(file, text) // as it was written, so that errors have its line numbers
	if err != nil {
		return nil, err
	}
	if model = cmp.Or(model, template.Model); model == "" {
		lead, err := definition.Load(ws.Lead().Path(workspace.Definition))
		if err != nil {
			return nil, err
		}
		model = lead.Model
	}
	fields := map[string]string{"name": ws.Name, "model": model}
	maps.Copy(fields, c.Fields)
	maps.Copy(fields, c.Fixed)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if text, err = frontmatter.Set(file, text, key, fields[key]); err != nil {
			return nil, err
		}
	}
	if c.Config != "" {
		return standIn(file, text, c.Project)
	}
	_, err = definition.Parse(ws.Path(workspace.Definition), text)
	return text, err
}
