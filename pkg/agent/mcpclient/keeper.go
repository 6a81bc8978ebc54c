// Package mcpclient holds a session with one MCP server for the length of a turn, and prints what it says for a model to read.
package mcpclient

import (
	"context"
	"fmt"
	"io"
	"math"
	"sync"
	"time"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/mcpspec"
	"github.com/spore/spore/pkg/protocol/rpc"
)

// MaxMessage is the most that a tool may be sent, or may send.
const MaxMessage = 64 << 20

type keeper struct {
	server  mcpspec.Server
	cancels sync.Map // the ID of a Use to its context.CancelFunc

	mu      sync.Mutex
	session *session
}

// Keep answers the runner on an inherited socket. Once that closes, it lets the server end, and returns.
func Keep(fd int) error {
	socket, err := rpc.Inherited(fd)
	if err != nil {
		return err
	}
	k := new(keeper)
	<-rpc.Serve(socket, rpc.Table{
		mcpspec.MethodKeep: rpc.Notice(func(_ context.Context, server mcpspec.Server) { k.server = server }),
		mcpspec.MethodUse:  rpc.Staged(k.begin),
		mcpspec.MethodCancel: rpc.Notice(func(_ context.Context, id int64) {
			stored, _ := k.cancels.Load(id)
			if cancel, ok := stored.(context.CancelFunc); ok {
				cancel()
			}
		}),
	}).Done()
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.session != nil && k.server.URL == "" { // the proxy has closed by now, so an HTTP server cannot be reached
		k.session.close()
	}
	return nil
}

// begin registers a request before the next one is read, so that a cancel cannot overtake it.
func (k *keeper) begin(ctx context.Context, use mcpspec.Use) func() (rpc.None, error) {
	files := rpc.TakeFiles(ctx)
	ctx, cancel := context.WithCancel(withProxy(ctx, use.Proxy))
	k.cancels.Store(use.ID, cancel)
	return func() (rpc.None, error) {
		defer rpc.CloseFiles(files)
		defer k.cancels.Delete(use.ID)
		defer cancel()
		if len(files) != 2 {
			return rpc.None{}, fault.New(fault.Usage, "a request needs a file with its arguments, and one for its answer")
		}
		return rpc.None{}, k.serve(ctx, use, io.NewSectionReader(files[0], 0, math.MaxInt64), files[1])
	}
}

func (k *keeper) serve(ctx context.Context, use mcpspec.Use, arguments io.Reader, out io.Writer) error {
	s, restarted := k.current(ctx)
	if restarted {
		fmt.Fprintf(out, "[%s has restarted, without its earlier state: its session had ended]\n", k.server.Name)
	}
	if use.Note != "" {
		fmt.Fprintf(out, "[%s %s]\n", k.server.Name, use.Note)
	}
	select {
	case <-s.ready:
	case <-time.After(waitTime):
		return fault.New(fault.MCPFailed, "%s has not answered yet%s", k.server.Name, s.log.forError()).Hint("it is still starting, so try again later")
	case <-ctx.Done():
		return ctx.Err()
	}
	if s.err != nil {
		return s.err
	}
	r := request{s, out}
	switch use.Action {
	case mcpspec.ListTools:
		return r.listTools(ctx)
	case mcpspec.DescribeTool:
		return r.describe(ctx, use.Subject)
	case mcpspec.ListResources:
		return r.listResources(ctx)
	case mcpspec.ReadResource:
		return r.read(ctx, use.Subject)
	case mcpspec.CallTool:
		return r.call(ctx, use.Subject, arguments)
	}
	return fault.New(fault.Usage, "%.40q is not an action", use.Action)
}

// current returns the session, and starts one unless one is open or opening. restarted is true if an earlier one had been open. A
// slow server keeps starting even if the call that started it is stopped.
func (k *keeper) current(ctx context.Context) (_ *session, restarted bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if old := k.session; old != nil {
		if !old.over.Load() {
			return old, false
		}
		if <-old.ready; old.err == nil {
			restarted = true
			go old.close()
		}
	}
	k.session = &session{server: k.server, ready: make(chan struct{})}
	go k.session.open(context.WithoutCancel(ctx))
	return k.session, restarted
}
