package plan

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/mcpfile"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/mcpspec"
)

// MCPProgram is the name of spore-mcp in the sandbox's Dir.
const MCPProgram = "mcp"

// MCPServer is a server as the sandbox may see it. The fields after Server take effect at its first use.
type MCPServer struct {
	mcpspec.Server
	// Unusable is why it cannot be started, if it cannot.
	Unusable error
	// Ignored tells the user of settings that have no effect.
	Ignored string
	// Question, if set, is what the user must approve. An approval is remembered as Leave, and applies only to exactly these
	// settings.
	Question string
	Leave    event.Leave
}

// mcp offers $SPORE_MCP, with the sender's servers, the definition's and the project's. If two have the same name, the first is
// used.
func (p *planner) mcp() error {
	if p.Parent != nil {
		return nil
	}
	lent, err := p.Settings.LentServers(p.Terms.Servers)
	if err = cmp.Or(err, mcpspec.Check(lent)); err != nil {
		return err
	}
	own, err := mcpfile.Own(p.Settings, p.Def.MCP)
	if err != nil {
		return err
	}
	var all []mcpfile.Written
	for _, server := range lent {
		all = append(all, mcpfile.Written{Server: server})
	}
	if all = slices.Concat(all, own, p.projectServers()); len(all) == 0 {
		return nil
	}
	stored, err := p.Settings.Secrets()
	if err != nil {
		return err
	}
	var names []string
	for i, written := range all {
		if written.Disabled || slices.ContainsFunc(all[:i], func(earlier mcpfile.Written) bool { return earlier.Name == written.Name }) {
			continue
		}
		server, err := p.mcpServer(written, stored)
		if err != nil && !written.InProject {
			return err
		} else if err != nil { // a file that came with the project must not stop its turns
			server = MCPServer{Server: mcpspec.Server{Name: written.Name}, Unusable: err}
		}
		p.MCP, names = append(p.MCP, server), append(names, server.Name)
	}
	if len(names) == 0 {
		return nil
	}
	p.System = append(p.System, "`$SPORE_MCP SERVER` lists an MCP server's tools; --help says more. Yours: "+strings.Join(names, ", ")+".")
	return p.offer(MCPProgram, "spore-mcp")
}

// projectServers returns the project's own servers. A definition with `mcp: []` gets none.
func (p *planner) projectServers() []mcpfile.Written {
	if !slices.ContainsFunc(p.Lent, func(dir LentDir) bool { return dir.Project }) || !p.Def.RunsCommands() || p.Def.MCP != nil && len(p.Def.MCP) == 0 {
		return nil
	}
	servers, unread := mcpfile.InProject(context.Background(), p.WorkDir)
	servers = slices.DeleteFunc(servers, func(server mcpfile.Written) bool {
		err := mcpspec.CheckName(server.Name)
		if err != nil {
			unread = append(unread, err)
		}
		return err != nil
	})
	for _, err := range unread {
		p.Refusals = append(p.Refusals, event.Refusal{What: "some of the project's MCP servers are left out", Why: err.Error()})
	}
	return servers
}

func (p *planner) mcpServer(written mcpfile.Written, stored []config.Secret) (server MCPServer, err error) {
	filled := mcpfile.Filled{Server: written.Server}
	if written.File != "" { // an editor has already filled in the variables of its own servers
		if filled, err = written.Fill(p.Settings, p.WorkDir); err != nil {
			return server, err
		}
	}
	holdsKey := fault.New(fault.Denied, "the settings of %s hold a provider's key, and no such key enters a sandbox", written.Name).
		Hint("the user can give the server a key of its own")
	if written.InProject && (p.Settings.HoldsKey(filled.Server) || slices.ContainsFunc(filled.Variables, p.Settings.IsOwnKey)) {
		return server, holdsKey
	}
	if len(written.Ignored) > 0 {
		server.Ignored = "spore does not know these of its settings: " + strings.Join(written.Ignored, ", ")
	}
	var exposed, takes []string
	server.Server, exposed, takes = p.shield(filled.Server, stored, written.InProject)
	for _, name := range filled.Variables {
		takes = append(takes, "your $"+name)
	}
	if written.InProject && written.Public && len(takes) == 0 && len(p.Def.Hide) == 0 { // the agent can read it all in the file
		exposed = nil
	}
	switch {
	case p.Settings.HoldsKey(server.Server):
		server.Unusable = holdsKey
	case written.InProject && len(takes)+len(exposed) > 0:
		// Without any of these, a project's server can do only what the agent can do anyway.
		server.Question = fmt.Sprintf("use the MCP server %s of %s (%s)", server.Name, written.File, written.Summary())
		if len(takes) > 0 {
			server.Question += ", which gets " + strings.Join(takes, ", ")
		}
		if len(exposed) > 0 {
			server.Question += "; the agent could then read " + strings.Join(exposed, ", ")
		}
		// The long digest is one that a changed file cannot be made to match.
		server.Leave = event.Leave{Kind: event.ToExpose, Subject: server.Name + " " + shortDigest(filled.Server, takes) + " " + written.Digest[:32]}
	case len(exposed) > 0:
		server.Question = fmt.Sprintf("start the MCP server %s with %s, which the agent could then read", server.Name, strings.Join(exposed, ", "))
		server.Leave = event.Leave{Kind: event.ToExpose, Subject: server.Name + " " + shortDigest(server.Server, nil)}
	}
	return server, nil
}

// shortDigest returns a digest that is safe to record. A whole digest could be used to confirm a guessed password.
func shortDigest(server mcpspec.Server, more []string) string {
	settings, _ := json.Marshal(server)
	digest := sha256.Sum256(append(settings, strings.Join(more, ",")...))
	return fmt.Sprintf("%x", digest[:3])
}

// shield gives the proxy each credential whose host is known: from the server's URL, its sign-in, or `spore secret`. It returns
// the settings that the agent could still read, and the credentials that the proxy has taken. With unguessable, the placeholders
// are random, so nothing can use one until the server has been approved and started.
func (p *planner) shield(server mcpspec.Server, stored []config.Secret, unguessable bool) (_ mcpspec.Server, exposed, taken []string) {
	spec := &p.Network.Spec
	bind := func(secret config.Secret, login, what string) (string, bool) {
		secret.Name, secret.Env = "mcp-"+strconv.Itoa(len(spec.Secrets)+1), "UNUSED"
		bound, err := secret.Bind()
		if bound.Env, bound.Login = "", login; unguessable {
			bound.Placeholder = mcpspec.PlaceholderPrefix + rand.Text()
		}
		if err == nil {
			spec.Secrets, taken = append(spec.Secrets, bound), append(taken, what)
		}
		return bound.Placeholder, err == nil
	}
	for _, secret := range stored {
		if secret.Value != "" && server.URL == "" && server.Holds(secret.Value) {
			if placeholder, ok := bind(secret, "", "your secret "+secret.Name); ok {
				server = server.Map(func(value string) string { return strings.ReplaceAll(value, secret.Value, placeholder) })
			}
		}
	}
	login := p.Settings.MCPLoginPath(server.URL)
	server, exposed = server.Shield(func(origin, value string) (string, bool) {
		return bind(config.Secret{For: []string{origin}, Value: value}, "", "a credential in a header")
	})
	authorized := slices.ContainsFunc(slices.Collect(maps.Keys(server.Headers)), func(name string) bool { return strings.EqualFold(name, "Authorization") })
	if _, err := os.Stat(login); err == nil && server.URL != "" && !authorized {
		if placeholder, ok := bind(config.Secret{For: []string{server.Origin()}, Value: rand.Text()}, login, "your sign-in"); ok {
			server.Headers["Authorization"], server.SignedIn = "Bearer "+placeholder, true
		}
	}
	return server, exposed, slices.Compact(taken)
}
