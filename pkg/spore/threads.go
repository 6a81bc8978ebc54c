package spore

import (
	"crypto/rand"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/config/thread"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/record/workspace"
)

// NewThread makes a spore like lead, with a conversation and changes of its own. Its commands use lead's home.
func (h *Host) NewThread(lead string) (Project, error) {
	made, err := h.ProjectOf(lead)
	if err != nil {
		return Project{}, err
	}
	made.Name = made.Lead[:min(len(made.Lead), 55)] + "-" + strings.ToLower(rand.Text()[:8])
	s, err := scaffold.NewBlueprint(h.Config, made.Name, DefineOptions{Like: made.Lead})
	if err != nil {
		return Project{}, err
	}
	return h.installProject(made, s)
}

// setThreadModel leaves the list of models as it is, since that is the project's.
func (h *Host) setThreadModel(ws workspace.Workspace, model string) (Defined, error) {
	offered, err := lookup.ModelsOffered(h.Config, ws.Name)
	if err != nil {
		return Defined{}, err
	}
	if model != offered.Model && !slices.Contains(offered.Models, model) {
		return Defined{}, notOffered(ws, offered.Model, offered.Models, model)
	}
	if model, err = scaffold.CheckModel(h.Config, model); err == nil {
		err = thread.Refresh(ws, func(choices *thread.Choices) { choices.Model = model })
	}
	return scaffold.Describe(h.Config, ws, model, true), err
}
