// Package editor keeps an editor's sessions, each of which is a conversation.
package editor

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config/choice"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/spore"
)

// Session is a conversation as an editor sees it.
type Session struct {
	Name string
	// Dir is where its commands start: its project if Project is set, and else its workspace.
	Dir     string
	Project bool
	Mode    spore.Mode
	// ActiveAt and Title are empty until its first turn. Only Sessions sets them.
	ActiveAt time.Time
	Title    string
}

// SessionOptions say what an editor's sessions are.
type SessionOptions struct {
	// Spore, if set, is used for every session, with its definition unchanged.
	Spore      string
	Sporangium string
	// Model and Mode are what a session starts with.
	Model string
	Mode  spore.Mode
	// Config is the absolute path of a definition to use in place of the project's. The project itself is still lent.
	Config string
	// Fields override those of the definition.
	Fields map[string]string
	// Chosen override Fields too. They apply to one new session, and last as long as it does.
	Chosen map[string]string
}

// NewSession makes a conversation of the project in dir, and the project's own spore if there is none.
func NewSession(host *spore.Host, dir string, options SessionOptions) (Session, error) {
	if options.Spore != "" {
		return OpenSession(host, options.Spore, dir, options)
	}
	agent := cmp.Or(options.Chosen["agent"], options.Fields["agent"])
	if err := scaffold.CheckGuest(host.Config, agent, cmp.Or(options.Chosen["environment"], options.Fields["environment"])); err != nil {
		return Session{}, err
	}
	if options.Config != "" {
		text, err := textfile.Read(options.Config, frontmatter.MaxSize)
		if err != nil {
			return Session{}, err
		}
		options.Model = cmp.Or(options.Model, scaffold.WrittenModel(options.Config, text))
	}
	lead, err := host.Here(dir, spore.HereOptions{Model: options.Model, Sporangium: options.Sporangium, FirstOnly: true})
	if err != nil {
		return Session{}, err
	}
	made, err := host.NewConversation(lead.Name, spore.ConversationOptions{})
	if err != nil {
		return Session{}, err
	}
	if usual, err := host.Models(lead.Name); err == nil && agent != "" {
		options.Model = cmp.Or(options.Model, scaffold.ModelForAgent(host.Config, agent, lead.Dir, usual.Model))
	}
	err = applyOptions(host, made.Name, options)
	if err == nil && options.Mode != "" && options.Mode != spore.WriteMode {
		err = SetSessionMode(host, made.Name, startingMode(host, lead.Name, options.Mode))
	}
	if err != nil {
		_, _ = host.Remove(made.Name, true)
	}
	return Session{Name: made.Name, Dir: lead.Dir, Project: true, Mode: startingMode(host, lead.Name, options.Mode)}, err
}

// startingMode returns a new session's mode. An editor's default cannot loosen the definition's mode, though the user can
// still choose another.
func startingMode(host *spore.Host, name string, editors spore.Mode) spore.Mode {
	if _, def, err := lookup.Definition(host.Config, name); err == nil {
		return editors.AtLeast(spore.Mode(def.Mode))
	}
	return editors
}

// projectOfConversation returns a name's project, and whether the name is that of a conversation other than the main one.
// The project's Dir is empty if it no longer exists.
func projectOfConversation(host *spore.Host, name string) (spore.Project, bool) {
	project, _ := host.ProjectOf(name)
	ws, err := host.Workspace(name)
	return project, err == nil && ws.Name == name && ws.IsConversation()
}

// OpenSession reopens a session. dir must be the session's own directory.
func OpenSession(host *spore.Host, name, dir string, options SessionOptions) (Session, error) {
	ws, err := host.Workspace(name)
	project, isConversation := projectOfConversation(host, name)
	switch {
	case err != nil && name == options.Spore:
		return Session{}, err
	case err != nil || !isConversation && name != options.Spore:
		return Session{}, fault.New(fault.NotFound, "there is no session %.80q", name).Hint("start a new one")
	}
	session := Session{Name: ws.Name, Dir: cmp.Or(project.Dir, ws.Dir), Project: project.Dir != ""}
	if ws.Lead().Name == options.Spore {
		session.Dir, isConversation = cmp.Or(project.Dir, ws.Shared().Dir), false
	}
	if actual, _ := filepath.EvalSymlinks(dir); (session.Project || isConversation) && (actual != project.Dir || actual == "") {
		return Session{}, fault.New(fault.Usage, "%s works in %s, and not in %s", name, cmp.Or(project.Dir, "a directory that no longer exists"), dir).Hint("open that directory, or start a new session")
	}
	err = lookup.Read(host.Config, name, func(tx record.Tx) { session.Mode = cmp.Or(tx.SessionMode(), startingMode(host, name, options.Mode)) })
	return session, err
}

// Sessions lists the sessions of the project in dir, or of all projects if dir is empty. The most recently active is first.
func Sessions(host *spore.Host, dir string, options SessionOptions) (all []Session, err error) {
	statuses, err := host.List(spore.ListOptions{Conversations: true, Unused: true})
	actual, _ := filepath.EvalSymlinks(dir)
	for _, status := range statuses {
		project, isConversation := projectOfConversation(host, status.Name)
		listed := status.Name == options.Spore || options.Spore != "" && project.Lead == options.Spore || options.Spore == "" && isConversation && project.Dir != ""
		if listed && (dir == "" || project.Dir == "" || project.Dir == actual) {
			all = append(all, Session{Name: status.Name, Dir: cmp.Or(project.Dir, status.Dir), Project: project.Dir != "", ActiveAt: status.ActiveAt(), Title: status.Title})
		}
	}
	slices.SortStableFunc(all, func(a, b Session) int { return b.ActiveAt.Compare(a.ActiveAt) })
	return all, err
}

// DeleteSession stops a conversation and removes it. It leaves the project's files, and refuses to remove a whole spore.
func DeleteSession(ctx context.Context, host *spore.Host, name string) error {
	if _, isConversation := projectOfConversation(host, name); !isConversation {
		if _, err := host.Workspace(name); err == nil {
			return fault.New(fault.Usage, "%s was not made as a session", name).Hint("spore rm %s removes it", name)
		}
		return nil
	}
	if _, err := host.Stop(ctx, name); err != nil && !fault.Is(err, fault.NotRunning) {
		return err
	}
	_, err := host.Remove(name, true)
	return err
}

// RefreshSession applies the options to a conversation, except for the model. They last until others replace them. It does
// nothing to a whole spore.
func RefreshSession(host *spore.Host, name string, options SessionOptions) error {
	options.Model = ""
	return applyOptions(host, name, options)
}

func applyOptions(host *spore.Host, name string, options SessionOptions) error {
	ws, err := host.Workspace(name)
	if err != nil || !ws.IsConversation() {
		return err
	}
	var project spore.Project
	if options.Config != "" {
		project, err = host.ProjectOf(name)
	}
	if err == nil && options.Model != "" {
		options.Model, err = scaffold.CheckModel(host.Config, options.Model)
	}
	if err != nil {
		return err
	}
	return choice.Refresh(ws, func(choices *choice.Choices) {
		if options.Config != "" {
			choices.Config, choices.Project = options.Config, project.Dir
		}
		choices.Model = cmp.Or(options.Model, choices.Model)
		maps.Copy(choices.Fields, options.Fields)
		maps.Copy(choices.Fixed, options.Chosen)
	})
}

// SetSessionMode saves an editor's choice of mode, for when it reopens the session.
func SetSessionMode(host *spore.Host, name string, mode spore.Mode) error {
	if err := spore.CheckMode(mode); err != nil {
		return err
	}
	return lookup.Write(host.Config, name, func(tx record.Tx) { tx.SetSessionMode(mode) })
}

// SetSessionModel is like Host.SetModel, but reports a model that is not offered as a usage error.
func SetSessionModel(host *spore.Host, name, model string) error {
	_, err := host.SetModel(name, model)
	if fault.Is(err, fault.ModelNotOffered) {
		return fault.New(fault.Usage, "%w", err)
	}
	return err
}
