package spore

import (
	"crypto/rand"
	"slices"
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

// RefreshThread gives a thread its lead's present definition, but for the model. Any other spore is left as it is.
func (h *Host) RefreshThread(name string) error {
	ws, err := h.Workspace(name)
	if err != nil || ws.Lead().Dir == ws.Dir {
		return err
	}
	options := DefineOptions{DefinitionName: ws.Lead().Path(workspace.Definition)}
	if options.Definition, err = textfile.Read(options.DefinitionName, frontmatter.MaxSize); err != nil {
		return err
	}
	path := ws.Path(workspace.Definition)
	current, _ := textfile.Read(path, frontmatter.MaxSize)
	fresh, _, err := h.complete(ws.Name, options, h.DefaultModel)
	if model := writtenModel(path, current); err == nil && model != "" {
		fresh, err = frontmatter.Set(path, fresh, "model", model)
	}
	if err == nil && !slices.Equal(fresh, current) {
		_, err = h.revise(ws, func(string, []byte) ([]byte, error) { return fresh, nil })
	}
	return err
}
