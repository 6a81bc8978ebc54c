package runner

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spore/spore/pkg/base/suggest"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/mcpspec"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/runner/plan"
	"github.com/spore/spore/pkg/sandbox"
)

// mcpGrace is how long a turn's end waits for its servers to save what they hold.
const mcpGrace = time.Second

// mcpServer is a planned server, the user's answer to starting it, and its keepers.
type mcpServer struct {
	plan.MCPServer
	asked   sync.Once
	refusal error
	lastID  atomic.Int64

	mu sync.Mutex
	// keepers has one keeper for calls that can write, and one for those that cannot. A server with a URL needs only the second.
	keepers map[bool]*mcpKeeper
}

// mcpKeeper is the process that holds a session. It belongs to no tool call, so a call that is killed does not end it.
type mcpKeeper struct {
	conn    *rpc.Conn
	process *sandbox.Process
	// called is set once a tool has been called, and so there may be state to lose.
	called bool
}

func (d caller) listServers(context.Context, rpc.None) (names []string, _ error) {
	for _, server := range d.run.mcp {
		names = append(names, server.Name)
	}
	return names, nil
}

// useServer passes a request on. The runner reads neither the arguments nor the result.
func (d caller) useServer(ctx context.Context, use mcpspec.Use) (rpc.None, error) {
	files := rpc.TakeFiles(ctx)
	defer rpc.CloseFiles(files)
	names, _ := d.listServers(ctx, rpc.None{})
	at := slices.Index(names, use.Server)
	if at < 0 {
		return rpc.None{}, fault.New(fault.NotFound, "you have no MCP server named %.80q", use.Server).Hint("%s", suggest.Hint(use.Server, names))
	}
	s := d.run.mcp[at]
	if s.asked.Do(func() { s.refusal = d.admitServer(s.MCPServer) }); s.refusal != nil {
		return rpc.None{}, s.refusal
	}
	keeper, note, err := d.keeperOf(s, use.Action)
	if err != nil {
		return rpc.None{}, err
	}
	use.ID, use.Proxy, use.Note = s.lastID.Add(1), d.run.network.link.ProxyURL(d.call.token), note
	if err = keeper.Call(ctx, mcpspec.MethodUse, use, nil, files...); ctx.Err() != nil {
		_ = keeper.Notify(mcpspec.MethodCancel, use.ID) // a keeper that has gone has nothing to cancel
	}
	return rpc.None{}, err
}

// admitServer runs once a turn, at a server's first use.
func (d caller) admitServer(s plan.MCPServer) error {
	what := "the MCP server " + s.Name
	if s.Unusable != nil {
		d.run.emit(event.Refusal{What: what, Why: s.Unusable.Error()})
		return s.Unusable
	}
	if s.Ignored != "" {
		d.run.emit(event.Refusal{What: what, Why: s.Ignored})
	}
	if s.Question == "" {
		return nil
	}
	return d.run.approve(d.call.No, s.Leave, s.Question)
}

// keeperOf returns a keeper whose server has the same rights as the call. The note tells the model if that server lacks earlier
// state.
func (d caller) keeperOf(s *mcpServer, action mcpspec.Action) (_ *rpc.Conn, note string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	calls := action == mcpspec.CallTool
	// Once a server that can write is running, it also answers the requests that are not tool calls.
	writes := s.URL == "" && (d.call.writes() || !calls && s.keepers[true] != nil && !s.keepers[true].gone())
	if old := s.keepers[writes]; old != nil && old.gone() {
		old.stop()
		delete(s.keepers, writes)
		note = "has restarted, without its earlier state: it was killed"
	}
	if other := s.keepers[!writes]; other != nil && calls && other.called {
		note = "runs once for exec and once for wsexec, each with its own state; to share state, use wsexec for every call"
	} else if other != nil && writes && !other.called { // the unused server may hold a port or a lock
		other.stop()
		delete(s.keepers, false)
	}
	keeper := s.keepers[writes]
	if keeper == nil {
		if keeper, err = d.startKeeper(s.Server, writes); err != nil {
			return nil, "", err
		}
		s.keepers[writes] = keeper
	}
	keeper.called = keeper.called || calls
	return keeper.conn, note, nil
}

func (d caller) startKeeper(server mcpspec.Server, writes bool) (*mcpKeeper, error) {
	ours, theirs, err := rpc.Pair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	// The server's own connections are attributed to the call that started it, under a token that outlives that call.
	r, starter := d.run, &call{ToolCall: d.call.ToolCall}
	r.issueToken(starter)
	command := sandbox.Command{
		Argv: []string{filepath.Join(r.box.Dir, plan.MCPProgram), mcpspec.KeepArg}, Dir: r.plan.WorkDir, View: sandbox.WriteView,
		Env: slices.Concat(r.env, r.network.link.ProxyEnv(starter.token)),
	}
	if !writes {
		command.View, command.Env = sandbox.ReadView, append(command.Env, r.scratchCaches()...)
	}
	k := &mcpKeeper{conn: rpc.ServeStranger(ours, nil)}
	if k.process, err = r.box.Start(command, []*os.File{3: theirs}...); err != nil {
		k.conn.Close()
		return nil, err
	}
	return k, k.conn.Notify(mcpspec.MethodKeep, server)
}

func (k *mcpKeeper) gone() bool {
	select {
	case <-k.conn.Done():
		return true
	default:
		return false
	}
}

// stop gives the server a moment to end by itself, and then kills all that it has started.
func (k *mcpKeeper) stop() {
	late := time.AfterFunc(mcpGrace, func() { _ = k.process.Kill() })
	defer late.Stop()
	k.conn.Close()
	_, _ = k.process.Wait()
	_ = k.process.Kill()
}

// stopServers must run before the sandbox is closed. If a hard limit has ended the run, it does not wait for the servers.
func (r *run) stopServers() {
	if len(r.mcp) == 0 || r.ending.StopReason.IsHard() {
		return
	}
	var stopping sync.WaitGroup
	for _, s := range r.mcp {
		stopping.Go(func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			for _, keeper := range s.keepers {
				stopping.Go(keeper.stop)
			}
		})
	}
	ctx, stopped := context.WithTimeout(context.Background(), mcpGrace)
	go func() {
		stopping.Wait()
		stopped()
	}()
	<-ctx.Done()
}
