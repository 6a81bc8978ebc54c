package spore

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/config/sporangium"
	"github.com/spore/spore/pkg/config/thread"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/inspect/changes"
	"github.com/spore/spore/pkg/inspect/project"
	"github.com/spore/spore/pkg/record/workspace"
)

// HereOptions apply only to a spore that has to be made. The default sporangium is code.
type HereOptions struct {
	Model, Sporangium string
	// Agent and Environment are written into its definition.
	Agent, Environment string
}

// Project is a spore that works in a directory.
type Project struct {
	Name string `json:"name"`
	// Dir is the directory's real path.
	Dir string `json:"dir"`
	// Lead is the spore that this one is a thread of, or else its own name.
	Lead string `json:"lead"`
	Made bool   `json:"made"`
	// NotReady is why the model of a spore that was just made cannot be called yet.
	NotReady *Error `json:"notReady,omitempty"`
}

// ProjectName is the name of the spore that Here gives for a real path.
func ProjectName(root string) string {
	words := strings.FieldsFunc(filepath.Base(root), func(r rune) bool { return workspace.CheckName("a"+string(r)) != nil })
	name := strings.TrimLeft(strings.Join(words, "-"), "0123456789-_")
	return cmp.Or(name[:min(len(name), 40)], "project") + "-" + changes.Key(root)[:6]
}

// onlyReads reports whether a sporangium has `project: read`. A misspelt one counts, and so finds no spore and is refused.
func (h *Host) onlyReads(sporangiumName string) bool {
	if sporangiumName == "" {
		return false
	}
	template, err := sporangium.Open(h.Config.Dir, sporangiumName)
	if err != nil {
		return true
	}
	path, text, _ := template.Read(workspace.Definition)
	return frontmatter.Written(path, text, "project") == "read"
}

// Here finds the spore that works in a directory, or makes it. A sporangium that only reads the project gets a
// spore apart, so that asking for a reviewer never gives one that can write or reach the network.
func (h *Host) Here(dir string, options HereOptions) (Project, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Project{}, err
	}
	root, err := project.Resolve(dir, h.Config)
	if err != nil {
		return Project{}, err
	}
	name := ProjectName(root)
	if h.onlyReads(options.Sporangium) {
		name = ProjectName(root + "\x00" + options.Sporangium) // which no directory can be called
	}
	if _, err := h.Workspace(name); fault.Is(err, workspace.Unknown) {
		if made, err := h.makeLead(name, root, options); !fault.Is(err, fault.Exists) { // or else someone was quicker
			return made, err
		}
	}
	found, err := h.ProjectOf(name)
	if err == nil && found.Dir != root {
		err = fault.New(fault.Exists, "%s works in %s, and not in %s", name, found.Dir, root).Hint("spore edit %s changes that", name)
	}
	return found, err
}

// leadAround finds the spore of the nearest project that holds the current directory.
func (h *Host) leadAround() (workspace.Workspace, bool) {
	dir, _ := os.Getwd()
	for dir, _ = filepath.EvalSymlinks(dir); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if ws, err := workspace.Find(h.Config.Home, ProjectName(dir)); err == nil {
			return ws, true
		}
	}
	return workspace.Workspace{}, false
}

func (h *Host) makeLead(name, root string, options HereOptions) (Project, error) {
	if err := h.CheckGuest(options.Agent, options.Environment); err != nil {
		return Project{}, err
	}
	s, err := h.seed(name, DefineOptions{Model: cmp.Or(options.Model, h.modelFor(options.Agent, root, "")), Sporangium: cmp.Or(options.Sporangium, "code")})
	if err == nil {
		s.definition, err = withGuestFields(s.definition, options)
	}
	if err != nil {
		return Project{}, err
	}
	if s.definition, err = thread.LendProject(workspace.Definition, s.definition, root); err != nil {
		return Project{}, err
	}
	return h.installProject(Project{Name: name, Dir: root, Lead: name}, s)
}

func (h *Host) installProject(made Project, s seed) (Project, error) {
	ws, err := h.install(func(staged workspace.Workspace) (string, error) {
		err := s.layOutWithRecord(staged)
		if err == nil && made.Lead != made.Name {
			err = os.WriteFile(staged.Path(workspace.LeadFile), []byte(made.Lead+"\n"), 0o600)
		}
		return made.Name, err
	})
	if err != nil {
		return Project{}, err
	}
	made.Made, made.NotReady = true, h.defined(ws, s.model, false).NotReady
	return made, nil
}

// ProjectOf says where a spore works: in its grant named here. Dir is empty if it has none.
func (h *Host) ProjectOf(name string) (Project, error) {
	ws, def, err := h.load(name)
	if err != nil {
		return Project{}, err
	}
	found, grants := Project{Name: ws.Name, Lead: ws.Lead().Name}, def.All()
	if at := slices.IndexFunc(grants, func(g definition.Grant) bool { return g.Name == definition.Here }); at >= 0 {
		found.Dir, err = project.Resolve(grants[at].Path, h.Config)
	}
	return found, err
}
