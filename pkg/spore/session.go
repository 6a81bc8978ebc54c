package spore

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/frontmatter"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/workspace"
)

// Session is a spore as an editor has it: a thread of a project, or one that was named.
type Session struct {
	Name string
	// Dir is where its commands start: its project if Project is set, and else its workspace.
	Dir     string
	Project bool
	Mode    Mode
	// ActiveAt is zero until its first turn. Only Sessions sets it.
	ActiveAt time.Time
}

// SessionOptions say what an editor's sessions are.
type SessionOptions struct {
	// Spore, if set, is every session, and is taken as it is defined.
	Spore      string
	Sporangium string
	// Model and Mode are what a session starts with.
	Model string
	Mode  Mode
	// Definition stands in for the project's, but for the grant of the project itself. DefinitionName is its path.
	Definition     []byte
	DefinitionName string
	// Fields override those of the definition.
	Fields map[string]string
	// Chosen override those in turn, for one new session and for good.
	Chosen map[string]string
}

// NewSession makes a thread of the project in dir, and the project's own spore if there is none.
func (h *Host) NewSession(dir string, options SessionOptions) (Session, error) {
	if options.Spore != "" {
		return h.OpenSession(options.Spore, dir, options)
	}
	agent := cmp.Or(options.Chosen["agent"], options.Fields["agent"])
	if err := h.CheckGuest(agent, cmp.Or(options.Chosen["environment"], options.Fields["environment"])); err != nil {
		return Session{}, err
	}
	options.Model = cmp.Or(options.Model, writtenModel(options.DefinitionName, options.Definition))
	lead, err := h.Here(dir, HereOptions{Model: options.Model, Sporangium: options.Sporangium})
	if err != nil {
		return Session{}, err
	}
	thread, err := h.NewThread(lead.Name)
	if err != nil {
		return Session{}, err
	}
	if usual, err := h.Models(lead.Name); err == nil && agent != "" {
		options.Model = cmp.Or(options.Model, h.modelFor(agent, lead.Dir, usual.Model))
	}
	if err = h.keepChoice(thread.Name, options.Chosen); err == nil {
		err = h.tune(thread, options)
	}
	if err == nil && options.Model != "" {
		err = h.useModel(thread.Name, options.Model)
	}
	if err == nil && options.Mode != "" && options.Mode != WriteMode {
		err = h.SetSessionMode(thread.Name, options.Mode)
	}
	if err != nil {
		_, _ = h.Remove(thread.Name, true)
	}
	return Session{Name: thread.Name, Dir: thread.Dir, Project: true, Mode: options.Mode}, err
}

// thread reports whether a spore was made as a session. Its Dir is empty if its project has gone.
func (h *Host) thread(name string) (Project, bool) {
	project, _ := h.ProjectOf(name)
	ws, err := h.Workspace(name)
	return project, err == nil && ws.Name == name && ws.Lead().Name != name
}

// OpenSession finds a session again, in its own directory only.
func (h *Host) OpenSession(name, dir string, options SessionOptions) (Session, error) {
	ws, err := h.Workspace(name)
	project, isThread := h.thread(name)
	switch {
	case err != nil && name == options.Spore:
		return Session{}, err
	case err != nil || !isThread && name != options.Spore:
		return Session{}, fault.New(fault.NotFound, "there is no session %.80q", name).Hint("start a new one")
	}
	session := Session{Name: ws.Name, Dir: cmp.Or(project.Dir, ws.Dir), Project: project.Dir != ""}
	if actual, _ := filepath.EvalSymlinks(dir); (session.Project || isThread) && (actual != project.Dir || actual == "") {
		return Session{}, fault.New(fault.Usage, "%s works in %s, and not in %s", name, cmp.Or(project.Dir, "a directory that has gone"), dir).Hint("open that directory, or start a new session")
	}
	err = h.read(name, func(tx record.Tx) { session.Mode = cmp.Or(tx.SessionMode(), options.Mode) })
	return session, err
}

// Sessions lists those of the project in dir, or of all projects for no dir. The latest to be active is first.
func (h *Host) Sessions(dir string, options SessionOptions) (all []Session, err error) {
	statuses, err := h.List(ListOptions{Unused: true})
	actual, _ := filepath.EvalSymlinks(dir)
	for _, status := range statuses {
		project, isThread := h.thread(status.Name)
		listed := status.Name == options.Spore || options.Spore == "" && isThread && project.Dir != ""
		if listed && (dir == "" || project.Dir == "" || project.Dir == actual) {
			all = append(all, Session{Name: status.Name, Dir: cmp.Or(project.Dir, status.Dir), Project: project.Dir != "", ActiveAt: status.ActiveAt()})
		}
	}
	slices.SortStableFunc(all, func(a, b Session) int { return b.ActiveAt.Compare(a.ActiveAt) })
	return all, err
}

// DeleteSession stops a thread and removes it. The project's files stay as they are, and so does any other spore.
func (h *Host) DeleteSession(ctx context.Context, name string) error {
	if _, isThread := h.thread(name); !isThread {
		if _, err := h.Workspace(name); err == nil {
			return fault.New(fault.Usage, "%s was not made as a session", name).Hint("spore rm %s removes it", name)
		}
		return nil
	}
	if _, err := h.Stop(ctx, name); err != nil && !fault.Is(err, NotRunning) {
		return err
	}
	_, err := h.Remove(name, true)
	return err
}

// unusedLife is how long a session that nobody speaks to can be opened again.
const unusedLife = 30 * 24 * time.Hour

// DropUnusedSessions removes the old threads of a session's project that hold nothing.
func (h *Host) DropUnusedSessions(beside string) {
	project, isThread := h.thread(beside)
	if !isThread {
		return
	}
	names, _ := h.Threads(project.Lead)
	for _, name := range names {
		ws, err := h.Workspace(name)
		if err != nil || name == beside {
			continue
		}
		made, err := os.Stat(ws.Path(workspace.LeadFile))
		if err == nil && time.Since(made.ModTime()) > unusedLife && h.wouldLose(ws) == "" {
			_, _ = h.Remove(name, false)
		}
	}
}

// RefreshSession brings a thread's definition up to date with its project's, and with the options.
// It keeps its model. Any other spore is left as it is.
func (h *Host) RefreshSession(name string, options SessionOptions) error {
	thread, isThread := h.thread(name)
	if !isThread {
		return nil
	}
	return h.tune(thread, options)
}

// tune writes once, since a turn may start at any moment, and the project's own definition may be the wider.
func (h *Host) tune(thread Project, options SessionOptions) error {
	ws, err := h.Workspace(thread.Name)
	if err == nil {
		options.Fields, err = withChoice(ws, options.Fields)
	}
	if err != nil {
		return err
	}
	_, err = h.revise(ws, func(path string, text []byte) (_ []byte, err error) {
		if options.Definition != nil {
			text, err = h.standIn(thread, options, writtenModel(path, text))
		} else {
			text, err = h.leadsDefinition(ws, writtenModel(path, text))
		}
		for _, key := range slices.Sorted(maps.Keys(options.Fields)) {
			if err == nil {
				text, err = frontmatter.Set(path, text, key, options.Fields[key])
			}
		}
		return text, err
	})
	return err
}

// standIn completes the options' definition for a thread.
func (h *Host) standIn(thread Project, options SessionOptions, model string) ([]byte, error) {
	file := options.DefinitionName
	named, _ := filepath.Abs(file)
	parent, _ := filepath.EvalSymlinks(filepath.Dir(named))
	target, _ := filepath.EvalSymlinks(named)
	for _, path := range []string{named, filepath.Join(parent, filepath.Base(named)), target} {
		within, _ := filepath.Rel(thread.Dir, path)
		if sandbox.Within(path, thread.Dir) && !strings.HasPrefix(within, ".spore/") && !strings.HasPrefix(within, ".spore.") {
			return nil, fault.New(fault.Denied, "the agent could rewrite %s, and with it its own limits", file).Hint("keep it in the project's .spore/, or outside the project")
		}
	}
	text, _, err := h.complete(thread.Name, DefineOptions{Model: model, Definition: options.Definition, DefinitionName: file}, h.DefaultModel)
	if err != nil {
		return nil, err
	}
	return lendProject(file, text, thread.Dir)
}

// SetSessionMode keeps an editor's choice for when it comes back.
func (h *Host) SetSessionMode(name string, mode Mode) error {
	if err := CheckMode(mode); err != nil {
		return err
	}
	return h.write(name, func(tx record.Tx) { tx.SetSessionMode(mode) })
}

// SessionModels is Models, with those of a thread's project as well.
func (h *Host) SessionModels(name string) (Models, error) {
	own, err := h.Models(name)
	if thread, isThread := h.thread(name); isThread && err == nil {
		lead, _ := h.Models(thread.Lead)
		for _, model := range append([]string{lead.Model}, lead.Models...) {
			if model != "" && model != own.Model && !slices.Contains(own.Models, model) {
				own.Models = append(own.Models, model)
			}
		}
	}
	return own, err
}

// SetSessionModel switches to one of SessionModels, from the next turn.
func (h *Host) SetSessionModel(name, model string) error {
	offered, err := h.SessionModels(name)
	if err != nil {
		return err
	}
	if _, isThread := h.thread(name); isThread && slices.Contains(offered.Models, model) {
		return h.useModel(name, model)
	}
	if _, err = h.SetModel(name, model); fault.Is(err, ModelNotOffered) {
		return fault.New(fault.Usage, "%w", err)
	}
	return err
}

func (h *Host) useModel(name, model string) error {
	ws, err := h.Workspace(name)
	if err == nil {
		model, err = h.typedModel(model)
	}
	if err == nil {
		_, err = h.revise(ws, func(path string, text []byte) ([]byte, error) { return frontmatter.Set(path, text, "model", model) })
	}
	return err
}
