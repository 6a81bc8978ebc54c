package spore

import (
	"bytes"

	"github.com/spore/spore/pkg/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/frontmatter"
	"github.com/spore/spore/pkg/textfile"
	"github.com/spore/spore/pkg/workspace"
)

// EditConflict is the type of the error for a definition that changed while it was being edited.
const EditConflict fault.Type = "EDIT_CONFLICT"

// DefinitionText returns a spore's spore.cmk as it is, even if it is broken, and nothing if it is gone.
func (h *Host) DefinitionText(name string) ([]byte, error) {
	ws, err := h.Workspace(name)
	if err != nil {
		return nil, err
	}
	return textfile.ReadIfAny(ws.Path(workspace.Definition), frontmatter.MaxSize)
}

// Edit replaces a spore's spore.cmk with the file draft, if that parses and the spore still has the text
// that the draft began as.
func (h *Host) Edit(name string, began []byte, draft string) (Defined, error) {
	ws, err := h.Workspace(name)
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
	return h.revise(ws, func(path string, current []byte) ([]byte, error) {
		if !bytes.Equal(current, began) {
			return nil, fault.New(EditConflict, "%s changed while it was being edited", path)
		}
		return text, nil
	})
}
