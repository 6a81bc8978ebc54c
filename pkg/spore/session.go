package spore

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config/thread"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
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
	// Config is the absolute path of a definition that stands in for the project's, but for the grant of the project itself.
	Config string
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
	if options.Config != "" {
		text, err := textfile.Read(options.Config, frontmatter.MaxSize)
		if err != nil {
			return Session{}, err
		}
		options.Model = cmp.Or(options.Model, writtenModel(options.Config, text))
	}
	lead, err := h.Here(dir, HereOptions{Model: options.Model, Sporangium: options.Sporangium})
	if err != nil {
		return Session{}, err
	}
	made, err := h.NewThread(lead.Name)
	if err != nil {
		return Session{}, err
	}
	if usual, err := h.Models(lead.Name); err == nil && agent != "" {
		options.Model = cmp.Or(options.Model, h.modelFor(agent, lead.Dir, usual.Model))
	}
	err = h.tune(made.Name, options)
	if err == nil && options.Mode != "" && options.Mode != WriteMode {
		err = h.SetSessionMode(made.Name, options.Mode)
	}
	if err != nil {
		_, _ = h.Remove(made.Name, true)
	}
	return Session{Name: made.Name, Dir: made.Dir, Project: true, Mode: options.Mode}, err
}

// thread reports whether a spore was made as a session. Its Dir is empty if its project has gone.
func (h *Host) thread(name string) (Project, bool) {
	project, _ := h.ProjectOf(name)
	ws, err := h.Workspace(name)
	return project, err == nil && ws.Name == name && thread.Is(ws)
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

// RefreshSession gives a thread the options, which it keeps until others take their place. It keeps its model.
// Any other spore is left as it is.
func (h *Host) RefreshSession(name string, options SessionOptions) error {
	options.Model = ""
	return h.tune(name, options)
}

func (h *Host) tune(name string, options SessionOptions) error {
	ws, err := h.Workspace(name)
	if err != nil || !thread.Is(ws) {
		return err
	}
	var project Project
	if options.Config != "" {
		project, err = h.ProjectOf(name)
	}
	if err == nil && options.Model != "" {
		options.Model, err = h.typedModel(options.Model)
	}
	if err != nil {
		return err
	}
	return cmp.Or(thread.Refresh(ws, func(choices *thread.Choices) {
		if options.Config != "" {
			choices.Config, choices.Project = options.Config, project.Dir
		}
		choices.Model = options.Model
		maps.Copy(choices.Fields, options.Fields)
		maps.Copy(choices.Fixed, options.Chosen)
	}), extendPath(ws))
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
	if project, isThread := h.thread(name); isThread && err == nil {
		lead, _ := h.Models(project.Lead)
		for _, model := range append([]string{lead.Model}, lead.Models...) {
			if model != "" && model != own.Model && !slices.Contains(own.Models, model) {
				own.Models = append(own.Models, model)
			}
		}
	}
	return own, err
}

// SetSessionModel is SetModel, with a wrong choice as the editor's mistake.
func (h *Host) SetSessionModel(name, model string) error {
	_, err := h.SetModel(name, model)
	if fault.Is(err, ModelNotOffered) {
		return fault.New(fault.Usage, "%w", err)
	}
	return err
}
