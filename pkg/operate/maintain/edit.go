package maintain

import (
	"bytes"
	"cmp"
	"maps"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config/choice"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/spore"
)

// DefinitionText returns a spore's spore.cmk as it is, even if it is broken, or nil if it is missing. For a conversation it
// returns that of the spore.
func DefinitionText(host *spore.Host, name string) ([]byte, error) {
	ws, err := host.Workspace(name)
	if err == nil {
		ws, err = scaffold.DefinitionOwner(ws)
	}
	if err != nil {
		return nil, err
	}
	return textfile.ReadIfAny(ws.Path(workspace.Definition), frontmatter.MaxSize)
}

// Edit replaces a spore's spore.cmk with the file draft. It fails if the draft does not parse, or if spore.cmk no longer has
// the text began. For a conversation it edits the spore's file.
func Edit(host *spore.Host, name string, began []byte, draft string) (scaffold.Defined, error) {
	named, err := host.Workspace(name)
	if err != nil {
		return scaffold.Defined{}, err
	}
	ws, err := scaffold.DefinitionOwner(named)
	if err != nil {
		return scaffold.Defined{}, err
	}
	text, err := textfile.Read(draft, frontmatter.MaxSize)
	if err != nil {
		return scaffold.Defined{}, err
	}
	if _, err := definition.Parse(draft, text); err != nil {
		return scaffold.Defined{}, err
	}
	revised, err := scaffold.Revise(host.Config, ws, func(path string, current []byte) ([]byte, error) {
		if !bytes.Equal(current, began) {
			return nil, fault.New(fault.EditConflict, "%s changed while it was being edited", path)
		}
		return text, nil
	})
	if err == nil {
		// The edit is saved, so a failure to update the conversation is only a warning.
		revised.NotReady = cmp.Or(fault.From(dropEditedChoices(named, began, text), fault.Usage), revised.NotReady)
	}
	return revised, err
}

// dropEditedChoices removes a conversation's own choices, such as its model, for the fields that an edit has changed.
func dropEditedChoices(ws workspace.Workspace, before, after []byte) error {
	changed := func(key, _ string) bool {
		return frontmatter.Written("", before, key) != frontmatter.Written("", after, key)
	}
	return choice.Refresh(ws, func(choices *choice.Choices) {
		maps.DeleteFunc(choices.Fields, changed)
		maps.DeleteFunc(choices.Fixed, changed)
		if changed("model", "") {
			choices.Model = scaffold.WrittenModel("", after)
		}
	})
}
