package mcpclient

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/spore/spore/pkg/base/version"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/mcpspec"
)

const (
	// lastWithHandshake is the last revision of MCP that begins with "initialize".
	lastWithHandshake = "2025-11-25"
	// startTime is long, since a command may first download the server, and a host may wait for approval.
	startTime = 5 * time.Minute
	// waitTime is the part of startTime that one call waits for.
	waitTime = time.Minute
)

// session lasts from one start of a server until that server ends.
type session struct {
	server mcpspec.Server
	// ready is closed once either client or err is set.
	ready  chan struct{}
	client *mcp.ClientSession
	err    error
	over   atomic.Bool

	log    tail
	status atomic.Int64 // of the last HTTP reply
}

// open tries the "initialize" handshake first, which a newer server can refuse. The SDK would try the newer way first, but many
// servers never answer a method that they do not know, or exit when they get one.
func (s *session) open(ctx context.Context) {
	defer close(s.ready)
	err := s.connect(ctx, s.server.SSE, lastWithHandshake)
	if err != nil && s.refused(err) && !s.server.SSE {
		// Configuration files seldom say that a URL uses the old transport, so try that too.
		if s.connect(ctx, false, "") == nil || s.server.URL != "" && s.connect(ctx, true, lastWithHandshake) == nil {
			err = nil
		}
	}
	if err != nil {
		s.err = s.whyNotOpen(err)
		s.over.Store(true)
		return
	}
	go func() {
		_ = s.client.Wait()
		s.over.Store(true)
	}()
}

func (s *session) connect(ctx context.Context, sse bool, revision string) (err error) {
	ctx, cancel := context.WithCancel(ctx) // the old transport uses this context for the whole session
	late := time.AfterFunc(startTime, cancel)
	defer late.Stop()
	var transport mcp.Transport = command{s.server, &s.log}
	if sse {
		transport = &mcp.SSEClientTransport{Endpoint: s.server.URL, HTTPClient: s.httpClient(), MaxEventSize: MaxMessage}
	} else if s.server.URL != "" {
		transport = &mcp.StreamableClientTransport{Endpoint: s.server.URL, HTTPClient: s.httpClient(), MaxEventSize: MaxMessage, DisableStandaloneSSE: true}
	}
	s.client, err = mcp.NewClient(&mcp.Implementation{Name: "spore", Version: version.String()}, nil).
		Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	return err
}

// refused reports whether a server has rejected the handshake, as opposed to not being there.
func (s *session) refused(err error) bool {
	if status := s.status.Load(); s.server.URL != "" && status != http.StatusOK {
		return status == http.StatusBadRequest || status == http.StatusNotFound || status == http.StatusMethodNotAllowed
	}
	_, answered := errors.AsType[*jsonrpc.Error](err)
	return answered && !isGone(err)
}

func isGone(err error) bool {
	return errors.Is(err, mcp.ErrConnectionClosed) || errors.Is(err, mcp.ErrSessionMissing) || errors.Is(err, io.EOF) || errors.Is(err, syscall.EPIPE)
}

func (s *session) close() {
	select {
	case <-s.ready:
		if s.err == nil {
			_ = s.client.Close()
		}
	default:
	}
}

func (s *session) whyNotOpen(err error) error {
	name := s.server.Name
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, exec.ErrNotFound):
		return fault.New(fault.MCPFailed, "the sandbox has no %s", s.server.Command).Hint("the user can lend its directory with reads: in spore.cmk")
	case errors.Is(err, context.Canceled):
		return fault.New(fault.MCPFailed, "%s did not answer within %s%s", name, startTime, s.log.forError())
	case s.server.URL == "":
		return fault.New(fault.MCPFailed, "%s did not start: %w%s", name, err, s.log.forError()).
			Hint("if it must write, as npx and uvx do, use wsexec; if it lacks a file, the user can lend its directory with reads: in spore.cmk")
	case errors.Is(err, syscall.ECONNREFUSED): // only the sandbox's own loopback is dialled without the proxy
		return fault.New(fault.MCPFailed, "cannot reach %s: nothing in the sandbox listens at its address", name).
			Hint("if it runs on the user's machine, they can add its host and port to network: in spore.cmk")
	}
	return s.explain(fault.MCPFailed, "cannot reach "+name, err)
}

// explain gives all that is known of a failure: the error's data, and the last output of a server that has exited.
func (s *session) explain(kind fault.Type, what string, err error) error {
	more := s.log.forError()
	if s.server.URL == "" && !isGone(err) {
		more = ""
	}
	if answer, ok := errors.AsType[*jsonrpc.Error](err); ok && len(answer.Data) > 0 {
		more += " " + string(answer.Data)
	}
	if isGone(err) {
		s.over.Store(true)
	}
	failure := fault.New(kind, "%s: %.20000s", what, err.Error()+more)
	if s.status.Load() == http.StatusUnauthorized {
		return failure.Hint("the user can sign in with `spore mcp login %s`, or correct the server's headers; the next turn then has it", s.server.Name)
	}
	return failure
}
