// Package acp puts spores behind the Agent Client Protocol, version 1. A session is one conversation.
//
//	acp.Serve(ctx, options, os.Stdin, os.Stdout, os.Stderr)
package acp

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/version"
	"github.com/spore/spore/pkg/fault"
)

// server is one editor's connection.
type server struct {
	options Options
	conn    *conn
	log     *logger
	// alive ends when the editor disconnects.
	alive context.Context

	// mu is held through each handler, so they run in the order of their requests.
	mu          sync.Mutex
	initialized bool
	sessions    map[sdk.SessionId]*session
	// work counts what handlers have left running.
	work sync.WaitGroup
}

// Serve answers an editor until its input or ctx ends, and then deals with the turns that still run.
func Serve(ctx context.Context, options Options, in io.Reader, out, logOutput io.Writer) {
	alive, gone := context.WithCancel(ctx)
	s := &server{options: options, conn: newConn(out), log: newLogger(logOutput, options.Debug), alive: alive, sessions: map[sdk.SessionId]*session{}}
	defer s.log.close()
	s.log.say("%s is ready", version.String())
	go func() {
		defer gone()
		s.conn.read(in, s.dispatch)
	}()
	<-alive.Done()
	s.mu.Lock() // never unlocked, so no further handler runs
	s.log.say("the editor has disconnected")
	s.work.Wait()
}

// request is a request or a notification. Its handler answers it, now or later.
type request struct {
	frame
	server *server
}

func (r request) answer(result any, err error) {
	if err == nil {
		r.server.conn.answer(r.ID, result, nil)
		return
	}
	r.server.log.say("%s: %v", r.Method, err)
	failure, ok := errors.AsType[*wireError](err)
	if !ok {
		typed := fault.From(err, fault.Internal)
		failure = &wireError{Code: internalError, Message: plain.Text(typed.Error()), Data: map[string]any{"type": typed.Type}}
		if typed.Type == fault.Usage || typed.Type == fault.TooLarge || typed.Type == fault.NotFound {
			failure.Code = invalidParams
		}
	}
	r.server.conn.answer(r.ID, nil, failure)
}

// with decodes a request's parameters for a handler. The handler answers, unless it returns an error.
func with[P any](handle func(request, P) error) func(request) error {
	return func(r request) error {
		var params P
		var err error
		if r.Params != nil {
			err = json.Unmarshal(r.Params, &params)
		}
		if checked, ok := any(&params).(interface{ Validate() error }); ok && err == nil {
			err = checked.Validate()
		}
		if err != nil {
			return refuse(invalidParams, "the parameters of %s are wrong: %.200s", r.Method, err)
		}
		return handle(r, params)
	}
}

func (s *server) handler(method string) func(request) error {
	switch method {
	case "initialize":
		return with(s.initialize)
	case "session/new":
		return with(s.newSession)
	case "session/prompt":
		return with(s.prompt)
	case "session/cancel":
		return with(s.cancel)
	case "$/cancel_request":
		return with(s.cancelRequest)
	case "session/set_mode":
		return with(s.setMode)
	case "session/set_config_option":
		return with(s.setOption)
	case "session/close":
		return with(s.closeSession)
	case "session/delete":
		return with(s.deleteSession)
	}
	if s.options.Resume {
		switch method {
		case "session/load":
			return with(s.load)
		case "session/resume":
			return with(s.resume)
		case "session/list":
			return with(s.list)
		}
	}
	return nil
}

func (s *server) dispatch(f frame) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log.debug("received %s", f.Method) // never the parameters, which may hold credentials
	r, handle := request{f, s}, s.handler(f.Method)
	var err error
	switch {
	case f.ID == nil && f.Method != "session/cancel" && f.Method != "$/cancel_request":
	case handle == nil:
		err = refuse(unknownMethod, "there is no method %.80q", f.Method)
	case !s.initialized && f.Method != "initialize":
		err = refuse(invalidRequest, "initialize comes first")
	default:
		err = handle(r)
	}
	if err != nil {
		r.answer(nil, err)
	}
}

// initialize ignores the client's parameters: there is only one version to offer, and no capability is needed.
func (s *server) initialize(r request, _ struct{}) error {
	s.initialized = true
	can := sdk.AgentCapabilities{
		LoadSession:         s.options.Resume,
		McpCapabilities:     sdk.McpCapabilities{Http: true},
		PromptCapabilities:  sdk.PromptCapabilities{Image: true, EmbeddedContext: true},
		SessionCapabilities: sdk.SessionCapabilities{Close: &sdk.SessionCloseCapabilities{}, Delete: &sdk.SessionDeleteCapabilities{}},
	}
	if s.options.Resume {
		can.SessionCapabilities.List, can.SessionCapabilities.Resume = &sdk.SessionListCapabilities{}, &sdk.SessionResumeCapabilities{}
	}
	r.answer(sdk.InitializeResponse{
		ProtocolVersion: 1, AgentCapabilities: can, AuthMethods: []sdk.AuthMethod{},
		AgentInfo: &sdk.Implementation{Name: "spore", Version: version.String()},
	}, nil)
	return nil
}
