package runner

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spore/spore/pkg/base/suggest"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/mcpspec"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/runner/plan"
)

// mcpServer is a planned server, and what the user has said to starting it.
type mcpServer struct {
	plan.MCPServer
	asked   sync.Once
	refusal error
}

func (d caller) listServers(context.Context, rpc.None) (names []string, _ error) {
	for _, server := range d.run.mcp {
		names = append(names, server.Name)
	}
	return names, nil
}

// openServer asks the user once a turn at most. An answer that is remembered holds only for these very settings.
func (d caller) openServer(ctx context.Context, name string) (mcpspec.Server, error) {
	names, _ := d.listServers(ctx, rpc.None{})
	at := slices.Index(names, name)
	if at < 0 {
		return mcpspec.Server{}, fault.New(fault.NotFound, "you have no MCP server named %.80q", name).Hint("%s", suggest.Hint(name, names))
	}
	s := d.run.mcp[at]
	if s.HoldsKey {
		return mcpspec.Server{}, fault.New(fault.Denied, "the settings of %s hold a provider's key, and no such key enters a sandbox", s.Name).
			Hint("the user can give the server a key of its own")
	}
	s.asked.Do(func() {
		if len(s.Exposed) == 0 {
			return
		}
		settings, _ := json.Marshal(s.Server)
		// The subject goes on record, where a whole digest would confirm a guessed password.
		digest := sha256.Sum256(settings)
		s.refusal = d.run.approve(d.call.No, event.Leave{Kind: event.ToExpose, Subject: fmt.Sprintf("%s %x", s.Name, digest[:3])},
			fmt.Sprintf("start the MCP server %s with %s, which the agent could then read", s.Name, strings.Join(s.Exposed, ", ")))
	})
	if s.refusal != nil {
		return mcpspec.Server{}, s.refusal
	}
	return s.Server, nil
}
