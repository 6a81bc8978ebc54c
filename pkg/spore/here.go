package spore

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/config/choice"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/config/hostdir"
	"github.com/spore/spore/pkg/config/sporangium"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/record/workspace"
)

// HereOptions describe the spore that should work in a project. The default sporangium is code.
type HereOptions struct {
	Model, Sporangium string
	// Agent, Environment, Effort and Temperature set the definition's fields of the same names.
	Agent, Environment, Effort, Temperature string
	// FirstOnly applies the options only to a new spore, and returns an existing one unchanged. It is for a caller that starts
	// its own conversation.
	FirstOnly bool
}

// Project is a spore that works in a directory.
type Project struct {
	Name string `json:"name"`
	// Dir is the directory's real path.
	Dir string `json:"dir"`
	// Lead is the name of the spore that this conversation belongs to. For a spore, it is the spore's own name.
	Lead string `json:"lead"`
	Made bool   `json:"made"`
	// NotReady is set if the spore was just made and its model cannot be called yet. It says why.
	NotReady *Error `json:"notReady,omitempty"`
}

// onlyReads reports whether a sporangium has `project: read`. An unknown sporangium counts too, so that a misspelt name matches
// no existing spore and is refused.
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

// Here finds the spore that works in a directory, or makes it. If the spore exists and the options differ from its definition,
// Here returns a conversation of it that uses the options. The same options always give the same conversation.
//
// Asking for a different sporangium gives a separate spore. So does asking for one that only reads the project. That way,
// asking for a reviewer never gives a spore that can write or reach the network.
func (h *Host) Here(dir string, options HereOptions) (Project, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Project{}, err
	}
	root, err := hostdir.Resolve(dir, h.Config)
	if err != nil {
		return Project{}, err
	}
	name := lookup.ProjectName(root)
	if h.onlyReads(options.Sporangium) || h.madeFromAnother(name, options.Sporangium) {
		name = lookup.ProjectName(root + "\x00" + options.Sporangium) // no directory's name contains a NUL
	}
	if _, err := h.Workspace(name); fault.Is(err, fault.UnknownSpore) {
		if made, err := h.makeLead(name, root, options); !fault.Is(err, fault.Exists) { // otherwise another process made it first
			return made, err
		}
	}
	found, err := h.ProjectOf(name)
	if err == nil && found.Dir != root {
		err = fault.New(fault.Exists, "%s works in %s, and not in %s", name, found.Dir, root).Hint("spore edit %s changes that", name)
	}
	if err != nil || options.FirstOnly {
		return found, err
	}
	return h.conversationWith(found, options)
}

func (h *Host) madeFromAnother(name, sporangiumName string) bool {
	ws, err := h.Workspace(name)
	if err != nil || sporangiumName == "" {
		return false
	}
	settings, err := ws.Settings()
	return err == nil && settings.Sporangium != sporangiumName
}

func (h *Host) makeLead(name, root string, options HereOptions) (Project, error) {
	if err := scaffold.CheckGuest(h.Config, options.Agent, options.Environment); err != nil {
		return Project{}, err
	}
	s, err := scaffold.NewBlueprint(h.Config, name, DefineOptions{
		Model: cmp.Or(options.Model, scaffold.ModelForAgent(h.Config, options.Agent, root, "")), Sporangium: cmp.Or(options.Sporangium, "code"),
		Effort: options.Effort, Temperature: options.Temperature,
	})
	if err == nil {
		s.Definition, err = withAgentFields(s.Definition, options)
	}
	if err != nil {
		return Project{}, err
	}
	if s.Definition, err = choice.LendProject(workspace.Definition, s.Definition, root); err != nil {
		return Project{}, err
	}
	made := Project{Name: name, Dir: root, Lead: name}
	ws, err := scaffold.Install(h.Config, func(staged workspace.Workspace) (string, error) {
		return name, s.LayOutWithRecord(staged)
	})
	if err != nil {
		return Project{}, err
	}
	made.Made, made.NotReady = true, scaffold.Describe(h.Config, ws, s.Model, false).NotReady
	return made, nil
}

// ProjectOf says where a spore works, which is its lent directory named "here". Dir is empty if it has none.
func (h *Host) ProjectOf(name string) (Project, error) {
	ws, def, err := lookup.Definition(h.Config, name)
	if err != nil {
		return Project{}, err
	}
	found, grants := Project{Name: ws.Name, Lead: ws.Lead().Name}, def.All()
	if at := slices.IndexFunc(grants, func(g definition.Grant) bool { return g.Name == definition.Here }); at >= 0 {
		found.Dir, err = hostdir.Resolve(grants[at].Path, h.Config)
	}
	return found, err
}

// withAgentFields writes the agent and environment options into a definition, if they are set.
func withAgentFields(text []byte, options HereOptions) (_ []byte, err error) {
	for _, field := range [][2]string{{"agent", options.Agent}, {"environment", options.Environment}} {
		if err == nil && field[1] != "" {
			text, err = frontmatter.Set(workspace.Definition, text, field[0], field[1])
		}
	}
	return text, err
}
