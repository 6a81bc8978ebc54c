package spore

import (
	"bytes"
	"cmp"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/workspace"
)

// EditConflict is the type of the error for a definition that changed while it was being edited.
const EditConflict fault.Type = "EDIT_CONFLICT"

// DefinitionText returns a spore's spore.cmk as it is, even if it is broken, and nothing if it is gone.
// For a thread it is the project's.
func (h *Host) DefinitionText(name string) ([]byte, error) {
	ws, err := h.Workspace(name)
	if err == nil {
		ws, err = owner(ws)
	}
	if err != nil {
		return nil, err
	}
	return textfile.ReadIfAny(ws.Path(workspace.Definition), frontmatter.MaxSize)
}

// Edit replaces a spore's spore.cmk with the file draft, if that parses and the spore still has the text
// that the draft began as. For a thread it revises the project's spore.
func (h *Host) Edit(name string, began []byte, draft string) (Defined, error) {
	named, err := h.Workspace(name)
	if err != nil {
		return Defined{}, err
	}
	ws, err := owner(named)
	if err != nil {
		return Defined{}, err
	}
	text, err := textfile.Read(draft, frontmatter.MaxSize)
	if err != nil {
		return Defined{}, err
	}
	if _, err := definition.Parse(draft, text); err != nil {
		return Defined{}, err
	}
	revised, err := h.revise(ws, func(path string, current []byte) ([]byte, error) {
		if !bytes.Equal(current, began) {
			return nil, fault.New(EditConflict, "%s changed while it was being edited", path)
		}
		return text, nil
	})
	if err == nil {
		// The edit is saved, so what keeps the thread from following it is no failure of the edit.
		revised.NotReady = cmp.Or(fault.From(yield(named, began, text), fault.Usage), revised.NotReady)
	}
	return revised, err
}
