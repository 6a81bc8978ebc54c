package runner

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/spore/spore/pkg/base/suggest"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/mcpspec"
	"github.com/spore/spore/pkg/protocol/rpc"
)

// mcpServer is a server as the sandbox may see it.
type mcpServer struct {
	mcpspec.Server
	// refusal keeps it out altogether, and exposed names the settings that take the user's approval.
	refusal error
	exposed []string

	once sync.Once
}

// withMCP offers $SPORE_MCP, with the definition's servers and the sender's. It follows withNetwork.
func withMCP(r *run) error {
	if r.parent != nil {
		return nil
	}
	settings, loan := r.turn.config, r.turn.terms.Servers
	lent, err := settings.LentServers(loan)
	if err != nil {
		return err
	}
	defined, err := settings.MCPServers(r.def.MCP)
	if err != nil {
		return err
	}
	all := slices.Concat(lent, slices.DeleteFunc(defined, func(s mcpspec.Server) bool { return slices.Contains(mcpspec.Names(lent), s.Name) }))
	if err := mcpspec.Check(all); err != nil || len(all) == 0 {
		return err
	}
	names, servers := mcpspec.Names(all), map[string]*mcpServer{}
	for _, server := range all {
		if servers[server.Name], err = r.shield(server); err != nil {
			return err
		}
	}
	r.beforeBox = append(r.beforeBox, func() error {
		settings.EndLoan(loan)
		return nil
	})
	r.atDoor = append(r.atDoor, func(c *call, table rpc.Table) {
		table[mcpspec.MethodList] = rpc.Ordered(func(context.Context, rpc.None) ([]string, error) { return names, nil })
		table[mcpspec.MethodOpen] = rpc.Func(func(_ context.Context, name string) (mcpspec.Server, error) {
			if servers[name] == nil {
				return mcpspec.Server{}, fault.New(fault.NotFound, "you have no MCP server named %.80q", name).Hint("%s", suggest.Hint(name, names))
			}
			return servers[name].open(r, c)
		})
	})
	r.system = append(r.system, "`$SPORE_MCP SERVER` lists an MCP server's tools; --help says more. Yours: "+strings.Join(names, ", ")+".")
	return r.lend("mcp", "spore-mcp")
}

// shield gives the proxy each credential whose host is known: from the server's URL, or from `spore secret`.
func (r *run) shield(server mcpspec.Server) (*mcpServer, error) {
	spec := &r.network.spec
	stored, err := r.turn.config.Secrets()
	if err != nil {
		return nil, err
	}
	bind := func(secret config.Secret) (string, bool) {
		secret.Name = "mcp-" + strconv.Itoa(len(spec.Secrets)+1)
		secret.Env = strings.ToUpper(strings.Replace(secret.Name, "-", "_SECRET_", 1))
		bound, err := secret.Bind()
		if err == nil {
			spec.Secrets = append(spec.Secrets, bound)
		}
		return bound.Placeholder, err == nil
	}
	for _, secret := range stored {
		if secret.Value != "" && server.URL == "" && server.Holds(secret.Value) {
			if placeholder, ok := bind(secret); ok {
				server = server.Map(func(value string) string { return strings.ReplaceAll(value, secret.Value, placeholder) })
			}
		}
	}
	shielded := &mcpServer{}
	shielded.Server, shielded.exposed = server.Shield(func(origin, value string) (string, bool) {
		return bind(config.Secret{For: []string{origin}, Value: value})
	})
	if r.turn.config.HoldsKey(shielded.Server) {
		shielded.refusal = fault.New(fault.Denied, "the settings of %s hold a provider's key, and no such key enters a sandbox", server.Name).
			Hint("the user can give the server a key of its own")
	}
	return shielded, nil
}

// open asks once a turn at most. An answer that is remembered holds only for these very settings.
func (s *mcpServer) open(r *run, by *call) (mcpspec.Server, error) {
	s.once.Do(func() {
		if s.refusal != nil || len(s.exposed) == 0 {
			return
		}
		settings, _ := json.Marshal(s.Server)
		// The subject goes on record, where a whole digest would confirm a guessed password.
		digest := sha256.Sum256(settings)
		s.refusal = r.approve(by.No, event.Leave{Kind: event.ToExpose, Subject: fmt.Sprintf("%s %x", s.Name, digest[:3])},
			fmt.Sprintf("start the MCP server %s with %s, which the agent could then read", s.Name, strings.Join(s.exposed, ", ")))
	})
	if s.refusal != nil {
		return mcpspec.Server{}, s.refusal
	}
	return s.Server, nil
}
