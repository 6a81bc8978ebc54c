package spore

import (
	"crypto/rand"
	"maps"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config/thread"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/workspace"
)

// NewThread makes a spore like lead, with a conversation and changes of its own. Its commands use lead's home.
func (h *Host) NewThread(lead string) (Project, error) {
	made, err := h.ProjectOf(lead)
	if err != nil {
		return Project{}, err
	}
	made.Name = made.Lead[:min(len(made.Lead), 55)] + "-" + strings.ToLower(rand.Text()[:8])
	s, err := h.seed(made.Name, DefineOptions{Like: made.Lead})
	if err != nil {
		return Project{}, err
	}
	return h.installProject(made, s)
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

// extendPath lets a thread find what has been installed since its project's spore was made. An editor's PATH
// tends to be poorer than a shell's, so it only adds.
func extendPath(ws workspace.Workspace) error {
	own, err := ws.Settings()
	if err != nil {
		return err
	}
	lead, _ := ws.Lead().Settings()
	var path []string
	for _, dir := range slices.Concat(lead.Path, own.Path, callerPath()) {
		if !slices.Contains(path, dir) {
			path = append(path, dir)
		}
	}
	if slices.Equal(path, own.Path) {
		return nil
	}
	return textfile.Replace(ws.Path(workspace.SettingFile), encodeSettings(path, own.Sporangium), 0o600)
}

// owner is the spore whose spore.cmk is edited for this one: a thread's own is only a copy.
func owner(ws workspace.Workspace) (workspace.Workspace, error) {
	if file := thread.StandIn(ws); file != "" && thread.Is(ws) {
		return ws, fault.New(fault.Usage, "%s takes its definition from %s", ws.Name, file).Hint("edit that file")
	}
	return ws.Lead(), nil
}

// setThreadModel leaves the list of models as it is, since that is the project's.
func (h *Host) setThreadModel(ws workspace.Workspace, model string) (Defined, error) {
	offered, err := h.SessionModels(ws.Name)
	if err != nil {
		return Defined{}, err
	}
	if model != offered.Model && !slices.Contains(offered.Models, model) {
		return Defined{}, notOffered(ws, offered.Model, offered.Models, model)
	}
	if model, err = h.typedModel(model); err == nil {
		err = thread.Refresh(ws, func(choices *thread.Choices) { choices.Model = model })
	}
	return h.defined(ws, model, true), err
}

// yield has a thread give up its own model, and its other choices, where an edit has changed those fields.
func yield(ws workspace.Workspace, before, after []byte) error {
	changed := func(key, _ string) bool {
		return frontmatter.Written("", before, key) != frontmatter.Written("", after, key)
	}
	return thread.Refresh(ws, func(choices *thread.Choices) {
		maps.DeleteFunc(choices.Fields, changed)
		maps.DeleteFunc(choices.Fixed, changed)
		if changed("model", "") {
			choices.Model = writtenModel("", after)
		}
	})
}
