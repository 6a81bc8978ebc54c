// Package choice applies the settings chosen for one conversation, such as its model, on top of its spore's definition.
//
//	def, err := choice.Load(ws) // for any conversation, before anything runs in it
//
// Every conversation except the main one keeps a copy of the result in its own spore.cmk.
package choice

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/workspace"
)

// Choices are what a person or an editor has set for one conversation.
type Choices struct {
	// Config is the absolute path of a definition to use instead of the project's. That definition is lent the directory
	// Project.
	Config  string `json:"config,omitempty"`
	Project string `json:"project,omitempty"`
	// Fields override those of the definition, and Fixed overrides Fields.
	Fields map[string]string `json:"fields,omitempty"`
	Fixed  map[string]string `json:"fixed,omitempty"`
	// Model, if it is set, takes the place of the definition's.
	Model string `json:"model,omitempty"`
	// Instead is what the definition's effort was when the main conversation chose another. Editing that field of the
	// definition cancels the choice.
	Instead string `json:"instead,omitempty"`
	// Automatic marks a conversation that a schedule or a webhook made, and that is removed when it is old.
	Automatic bool `json:"automatic,omitempty"`
	// Topic marks the conversation of a chat's topic. A chat does not report deleted topics, so the conversation is removed
	// once it has long been unused.
	Topic bool `json:"topic,omitempty"`
}

type state struct {
	Choices
	// Sums are the checksums of the last two copies of the definition. Two are kept because a crash may come between writing
	// this file and writing the copy.
	Sums []string `json:"sums"`
}

// Load returns the definition for a conversation's next turn.
func Load(ws workspace.Workspace) (*definition.Definition, error) {
	if err := Follow(ws); err != nil {
		return nil, err
	}
	def, err := definition.Load(ws.Path(workspace.Definition))
	if err != nil || ws.IsConversation() {
		return def, err
	}
	chosen := Of(ws)
	if effort, bad := definition.ParseEffort(chosen.Fixed["effort"]); bad == nil && chosen.Fixed["effort"] != "" && chosen.Instead == string(def.Effort) {
		def.Effort = effort
	}
	return def, nil
}

// SetEffort sets the effort of one conversation. The main conversation has no copy of the definition, so Load applies its
// choice.
func SetEffort(ws workspace.Workspace, effort string) error {
	if ws.IsConversation() {
		return Refresh(ws, func(choices *Choices) { choices.Fixed["effort"] = effort })
	}
	def, err := definition.Load(ws.Path(workspace.Definition))
	if err != nil {
		return err
	}
	text, _ := json.Marshal(Choices{Fixed: map[string]string{"effort": effort}, Instead: string(def.Effort)})
	return atomicfile.Replace(ws.Path(workspace.ChoiceFile), text, 0o600)
}

// Follow updates a conversation's copy of the definition, without changing its choices.
func Follow(ws workspace.Workspace) error { return Refresh(ws, func(*Choices) {}) }

// Of returns a conversation's choices. It has none if they cannot be read.
func Of(ws workspace.Workspace) Choices {
	kept, _, _ := readState(ws)
	return kept.Choices
}

// LayOut writes the choices and the definition of a new conversation of the spore lead. It writes them into staged, the
// directory that will become the conversation.
func LayOut(staged, lead workspace.Workspace, chosen Choices) error {
	text, err := chosen.copyFor(lead)
	if err != nil {
		return err
	}
	kept, _ := json.Marshal(state{chosen, []string{sumOf(text)}})
	return errors.Join(os.WriteFile(staged.Path(workspace.Definition), text, 0o644), os.WriteFile(staged.Path(workspace.ChoiceFile), kept, 0o600))
}

// Refresh changes a conversation's choices and rewrites its copy of the definition. It does both or neither, and does nothing
// for the main conversation.
//
// The copy is written only once, with the choices applied. A turn may start at any moment, and the project's own definition may
// allow more than the choices do.
func Refresh(ws workspace.Workspace, choose func(*Choices)) error {
	if !ws.IsConversation() {
		return nil
	}
	path := ws.Path(workspace.Definition)
	return textfile.Update(path, frontmatter.MaxSize, func(before []byte) ([]byte, error) {
		kept, written, err := readState(ws)
		if err != nil {
			return nil, err
		}
		sum := sumOf
		if ws.Shared() == ws { // an earlier release kept the model only in the copy
			kept.Model, sum = frontmatter.Written(path, before, "model"), sumWithoutModel
		}
		choose(&kept.Choices)
		after, err := kept.copyFor(ws)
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
			err = atomicfile.Replace(ws.Path(workspace.ChoiceFile), text, 0o600)
		}
		return after, err
	})
}

func readState(ws workspace.Workspace) (_ state, written string, _ error) {
	kept := state{Choices: Choices{Fields: map[string]string{}, Fixed: map[string]string{}}}
	path := ws.Path(workspace.ChoiceFile)
	text, err := textfile.ReadIfAny(path, frontmatter.MaxSize)
	if text != nil && json.Unmarshal(text, &kept) != nil {
		err = fault.New(fault.Usage, "%s is damaged", path).Hint("remove it, and the conversation will use its spore's settings")
	}
	return kept, string(text), err
}

func sumOf(text []byte) string { return fmt.Sprintf("%x", sha256.Sum256(text)) }

func sumWithoutModel(text []byte) string {
	if rest, err := frontmatter.Remove("", text, "model"); err == nil {
		text = rest
	}
	return sumOf(text)
}

func (c Choices) source(ws workspace.Workspace) string {
	return cmp.Or(c.Config, ws.Lead().Path(workspace.Definition))
}

func (c Choices) copyFor(ws workspace.Workspace) ([]byte, error) {
	file := c.source(ws)
	text, err := textfile.Read(file, frontmatter.MaxSize)
	if err != nil {
		return nil, err
	}
	template, err := definition.ParseTemplate(file, text) // as it was written, so that errors have its line numbers
	if err != nil {
		return nil, err
	}
	model := cmp.Or(c.Model, template.Model)
	if model == "" {
		lead, err := definition.Load(ws.Lead().Path(workspace.Definition))
		if err != nil {
			return nil, err
		}
		model = lead.Model
	}
	fields := map[string]string{"name": ws.Shared().Name, "model": model}
	maps.Copy(fields, c.Fields)
	maps.Copy(fields, c.Fixed)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if text, err = frontmatter.Set(file, text, key, fields[key]); err != nil {
			return nil, err
		}
	}
	if c.Config != "" {
		return lendToOtherDefinition(file, text, c.Project)
	}
	_, err = definition.Parse(ws.Path(workspace.Definition), text)
	return text, err
}
