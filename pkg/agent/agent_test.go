package agent

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spore/spore/pkg/agent/tool"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/sandbox"
)

// runner plays one round, refusing one call, and notes how many were under way at most.
type runner struct {
	calls   []message.Call
	refuse  protocol.CallNo
	played  bool
	running int
	widest  int
	results map[protocol.CallNo]string
}

func (r *runner) play(t *testing.T, start tool.Starter) {
	dir := t.TempDir()
	ours, theirs, err := rpc.Pair()
	if err != nil {
		t.Fatal(err)
	}
	r.results = map[protocol.CallNo]string{}
	server := rpc.Serve(ours, rpc.Table{
		protocol.AgentStart: rpc.Ordered(func(context.Context, rpc.None) (protocol.Setup, error) {
			return protocol.Setup{Workspace: dir, Dir: dir, Calls: dir + "/calls/r", Writable: []string{dir + "/data"}}, nil
		}),
		protocol.AgentRound: rpc.Ordered(func(context.Context, rpc.None) (protocol.Round, error) {
			round := protocol.Round{Done: r.played}
			for i, call := range r.calls {
				round.Calls = append(round.Calls, protocol.ToolCall{No: protocol.CallNo(i + 1), Call: call})
			}
			r.played = true
			return round, nil
		}),
		protocol.AgentSeen: rpc.Func(func(_ context.Context, path string) (protocol.Seen, error) { return protocol.Seen{Path: path}, nil }),
		protocol.AgentBegin: rpc.Ordered(func(_ context.Context, no protocol.CallNo) (protocol.Permit, error) {
			if no != r.refuse {
				r.running++
				r.widest = max(r.widest, r.running)
			}
			return protocol.Permit{Refused: no == r.refuse}, nil
		}),
		protocol.AgentEnd: rpc.Notice(func(_ context.Context, result protocol.ToolResult) {
			r.running--
			r.results[result.No] = result.Text
		}),
	})
	defer server.Close()
	conn := rpc.Serve(theirs, nil)
	defer conn.Close()
	if err := Run(conn, start); err != nil {
		t.Fatal(err)
	}
}

func TestReadsSeeTheWritesBeforeThemAndNoOthers(t *testing.T) {
	read := message.Call{Name: "read", Args: `{"path":"data/a"}`}
	write := func(text string) message.Call {
		return message.Call{Name: "write", Args: `{"path":"data/a","content":"` + text + `"}`}
	}
	r := runner{calls: []message.Call{read, write("1"), read, read, write("2"), read, write("refused"), read}, refuse: 7}
	r.play(t, nil)
	got := []string{r.results[3], r.results[4], r.results[6], r.results[7], r.results[8]}
	if !strings.Contains(r.results[1], "no such file") || !slices.Equal(got, []string{"1", "1", "2", "", "2"}) {
		t.Errorf("got %v", r.results)
	}
}

// waiting is a command that ends when its channel closes.
type waiting chan struct{}

func (waiting) Kill() error { return nil }

func (w waiting) Wait() (sandbox.Exit, error) {
	select {
	case <-w:
		return sandbox.Exit{}, nil
	case <-time.After(10 * time.Second):
		return sandbox.Exit{Code: 1}, nil
	}
}

func TestReadersRunTogetherWithinTheWidth(t *testing.T) {
	var mu sync.Mutex
	started, full := 0, make(waiting)
	r := runner{calls: slices.Repeat([]message.Call{{Name: "exec", Args: `{"command":"x"}`}}, 3*Width)}
	r.play(t, func(sandbox.Command, *os.File, *os.File, *os.File) (tool.Process, error) {
		mu.Lock()
		defer mu.Unlock()
		if started++; started == Width {
			close(full)
		}
		return full, nil
	})
	if r.widest != Width || len(r.results) != 3*Width || r.results[1] != "exit 0" {
		t.Errorf("%d ran at once, giving %v", r.widest, r.results)
	}
}

func TestAnExecThatNamesAFileIsAWriter(t *testing.T) {
	plain := protocol.ToolCall{Call: message.Call{Name: "exec", Args: `{"command":"x"}`}}
	saving := protocol.ToolCall{Call: message.Call{Name: "exec", Args: `{"command":"x","out":"data/a"}`}}
	if got := batches([]protocol.ToolCall{plain, plain, saving, plain}); len(got) != 3 || len(got[0]) != 2 {
		t.Errorf("got %v", got)
	}
}
