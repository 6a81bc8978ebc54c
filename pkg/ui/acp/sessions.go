package acp

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/mcpspec"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/acp/editor"
)

const listPage = 100

// session is a conversation that the editor has open. The server's lock guards its fields.
type session struct {
	*server
	// id is the name of the conversation that the session began with. It stays the same when /new or /resume replaces
	// Session, which they do only while there is no task.
	id sdk.SessionId
	editor.Session
	// cwd is the project's path as the editor wrote it, which may go through a link.
	cwd     string
	servers []mcpspec.Server

	// tasks are the prompts that have no answer yet, oldest first.
	tasksMu sync.Mutex
	tasks   []*task
}

func (s *server) session(id sdk.SessionId) (*session, error) {
	if found := s.sessions[id]; found != nil {
		return found, nil
	}
	return nil, fault.New(fault.NotFound, "no session %.80q is open", id).Hint("start a new one, or load it")
}

func (s *session) update(update sdk.SessionUpdate) {
	s.conn.notify("session/update", sdk.SessionNotification{SessionId: s.id, Update: update})
}

func checkDir(cwd string) error {
	if !filepath.IsAbs(cwd) {
		return fault.New(fault.Usage, "cwd must be an absolute path, and %.200q is not", cwd)
	}
	return nil
}

// openSession opens a session, or makes one if id is empty. One that is already open keeps its tasks.
func (s *server) openSession(id sdk.SessionId, cwd string, given []sdk.McpServer, chosen map[string]string) (*session, *spore.Host, error) {
	if err := checkDir(cwd); err != nil {
		return nil, nil, err
	}
	servers, err := mcpServers(given)
	if err != nil {
		return nil, nil, err
	}
	host, options, err := s.options.open()
	if err != nil {
		return nil, nil, err
	}
	var found editor.Session
	if id == "" {
		options.Chosen = chosen
		found, err = editor.NewSession(host, cwd, options)
	} else {
		found, err = editor.OpenSession(host, string(id), cwd, options)
	}
	if err != nil {
		return nil, nil, err
	}
	opened := s.sessions[sdk.SessionId(found.Name)]
	if opened == nil {
		opened = &session{server: s, id: sdk.SessionId(found.Name), Session: found, cwd: filepath.Clean(cwd)}
		s.sessions[sdk.SessionId(found.Name)] = opened
	} else if len(opened.running()) == 0 {
		opened.Session = found
	}
	opened.servers = servers
	s.log.say("session %s is open in %s", found.Name, cwd)
	return opened, host, nil
}

func mcpServers(given []sdk.McpServer) (servers []mcpspec.Server, err error) {
	for _, one := range given {
		server := mcpspec.Server{Env: map[string]string{}, Headers: map[string]string{}}
		switch {
		case one.Stdio != nil:
			server.Name, server.Command, server.Args = one.Stdio.Name, one.Stdio.Command, one.Stdio.Args
			for _, variable := range one.Stdio.Env {
				server.Env[variable.Name] = variable.Value
			}
		case one.Http != nil:
			server.Name, server.URL = one.Http.Name, one.Http.Url
			for _, header := range one.Http.Headers {
				server.Headers[header.Name] = header.Value
			}
		default:
			return nil, fault.New(fault.Usage, "an MCP server is reached over stdio or HTTP, and no other way")
		}
		servers = append(servers, server)
	}
	return servers, mcpspec.Check(servers)
}

func (s *server) newSession(r request, params sdk.NewSessionRequest) error {
	chosen, err := chosenFields(r.Params)
	if err != nil {
		return err
	}
	opened, host, err := s.openSession("", params.Cwd, params.McpServers, chosen)
	if err != nil {
		return err
	}
	r.answer(sdk.NewSessionResponse{SessionId: sdk.SessionId(opened.Name), Modes: opened.modes(), ConfigOptions: opened.settings(host)}, nil)
	opened.offerCommands() // after the answer, or an editor drops it
	return nil
}

func (s *server) load(r request, params sdk.LoadSessionRequest) error {
	return s.reopen(r, params.SessionId, params.Cwd, params.McpServers, true)
}

func (s *server) resume(r request, params sdk.ResumeSessionRequest) error {
	return s.reopen(r, params.SessionId, params.Cwd, params.McpServers, false)
}

func (s *server) reopen(r request, id sdk.SessionId, cwd string, servers []sdk.McpServer, replay bool) error {
	if id == "" {
		return fault.New(fault.Usage, "sessionId is missing")
	}
	opened, host, err := s.openSession(id, cwd, servers, nil)
	if err != nil {
		return err
	}
	followed := len(opened.running()) > 0
	options := spore.LogOptions{Last: 1}
	if replay {
		options.Last = 0
	}
	var last spore.Turn
	for turn, err := range host.Log(opened.Name, options) {
		if err != nil {
			return err
		}
		if last = turn.Turn; replay {
			opened.replay(turn, turn.Open() && !followed)
		}
	}
	r.answer(sdk.LoadSessionResponse{Modes: opened.modes(), ConfigOptions: opened.settings(host)}, nil)
	opened.offerCommands()
	if last.Open() && !followed {
		opened.attach(host, last, replay)
	}
	return nil
}

func (s *server) list(r request, params sdk.ListSessionsRequest) error {
	var cwd string
	if params.Cwd != nil {
		if cwd = *params.Cwd; checkDir(cwd) != nil {
			return checkDir(cwd)
		}
	}
	host, options, err := s.options.open()
	if err != nil {
		return err
	}
	all, err := editor.Sessions(host, cwd, options)
	if err != nil {
		return err
	}
	// An editor makes a session whenever its panel opens, and most never get a message.
	all = slices.DeleteFunc(all, func(one editor.Session) bool {
		return one.ActiveAt.IsZero() && s.sessions[sdk.SessionId(one.Name)] == nil
	})
	if params.Cursor != nil {
		at := slices.IndexFunc(all, func(one editor.Session) bool { return one.Name == *params.Cursor })
		if at < 0 {
			return fault.New(fault.Usage, "the cursor is not valid").Hint("list again from the start")
		}
		all = all[at:]
	}
	page := sdk.ListSessionsResponse{Sessions: []sdk.SessionInfo{}}
	if len(all) > listPage {
		all, page.NextCursor = all[:listPage], &all[listPage].Name
	}
	for _, one := range all {
		info := sdk.SessionInfo{SessionId: sdk.SessionId(one.Name), Cwd: cmp.Or(cwd, one.Dir)}
		if !one.ActiveAt.IsZero() {
			info.Title, info.UpdatedAt = new(cmp.Or(one.Title, one.Name)), new(one.ActiveAt.Format(time.RFC3339))
		}
		page.Sessions = append(page.Sessions, info)
	}
	r.answer(page, nil)
	return nil
}

// release cancels a session's work, and waits for its prompts' answers.
func (s *server) release(id sdk.SessionId) {
	if open := s.sessions[id]; open != nil {
		for _, t := range open.cancelAll() {
			<-t.done
		}
		delete(s.sessions, id)
	}
}

func (s *server) closeSession(r request, params sdk.CloseSessionRequest) error {
	if _, err := s.session(params.SessionId); err != nil {
		return err
	}
	s.release(params.SessionId)
	r.answer(struct{}{}, nil)
	return nil
}

func (s *server) deleteSession(r request, params sdk.DeleteSessionRequest) error {
	s.release(params.SessionId)
	host, err := spore.Open()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(s.alive, 10*time.Second)
	defer cancel()
	r.answer(struct{}{}, editor.DeleteSession(ctx, host, string(params.SessionId)))
	return nil
}
