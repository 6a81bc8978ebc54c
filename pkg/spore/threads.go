package spore

import (
	"crypto/rand"
	"strings"

	"github.com/spore/spore/pkg/frontmatter"
	"github.com/spore/spore/pkg/textfile"
	"github.com/spore/spore/pkg/workspace"
)

// NewThread makes a spore like lead, with a conversation and changes of its own. Its commands use lead's home.
func (h *Host) NewThread(lead string) (Project, error) {
	thread, err := h.ProjectOf(lead)
	if err != nil {
		return Project{}, err
	}
	thread.Name = thread.Lead[:min(len(thread.Lead), 55)] + "-" + strings.ToLower(rand.Text()[:8])
	s, err := h.seed(thread.Name, DefineOptions{Like: thread.Lead})
	if err != nil {
		return Project{}, err
	}
	return h.installProject(thread, s)
}

// Threads lists the spores that NewThread made from lead.
func (h *Host) Threads(lead string) (names []string, err error) {
	all, err := workspace.List(h.Config.Home)
	for _, ws := range all {
		if ws.Name != lead && ws.Lead().Name == lead {
			names = append(names, ws.Name)
		}
	}
	return names, err
}

// leadsDefinition is the present definition of a thread's lead, with the thread's name and, if it is set, this model.
func (h *Host) leadsDefinition(ws workspace.Workspace, model string) ([]byte, error) {
	path := ws.Lead().Path(workspace.Definition)
	text, err := textfile.Read(path, frontmatter.MaxSize)
	if err == nil {
		text, _, err = h.complete(ws.Name, DefineOptions{Definition: text, DefinitionName: path}, h.DefaultModel)
	}
	if err != nil || model == "" {
		return text, err
	}
	return frontmatter.Set(ws.Path(workspace.Definition), text, "model", model)
}
