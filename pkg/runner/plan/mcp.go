package plan

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/protocol/mcpspec"
)

// MCPServer is a server as the sandbox may see it.
type MCPServer struct {
	mcpspec.Server
	// HoldsKey says that its settings hold a provider's key, which keeps it out altogether.
	HoldsKey bool
	// Exposed names the settings that the agent could read. They take the user's approval.
	Exposed []string
}

// mcp offers $SPORE_MCP, with the sender's servers and the definition's.
func (p *planner) mcp() error {
	if p.Parent != nil {
		return nil
	}
	lent, err := p.Settings.LentServers(p.Terms.Servers)
	if err != nil {
		return err
	}
	defined, err := p.Settings.MCPServers(p.Def.MCP)
	if err != nil {
		return err
	}
	all := slices.Concat(lent, slices.DeleteFunc(defined, func(s mcpspec.Server) bool { return slices.Contains(mcpspec.Names(lent), s.Name) }))
	if err := mcpspec.Check(all); err != nil || len(all) == 0 {
		return err
	}
	stored, err := p.Settings.Secrets()
	if err != nil {
		return err
	}
	for _, server := range all {
		p.MCP = append(p.MCP, p.shield(server, stored))
	}
	p.System = append(p.System, "`$SPORE_MCP SERVER` lists an MCP server's tools; --help says more. Yours: "+strings.Join(mcpspec.Names(all), ", ")+".")
	return p.offer("mcp", "spore-mcp")
}

// shield gives the proxy each credential whose host is known: from the server's URL, or from `spore secret`.
func (p *planner) shield(server mcpspec.Server, stored []config.Secret) (shielded MCPServer) {
	spec := &p.Network.Spec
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
	shielded.Server, shielded.Exposed = server.Shield(func(origin, value string) (string, bool) {
		return bind(config.Secret{For: []string{origin}, Value: value})
	})
	shielded.HoldsKey = p.Settings.HoldsKey(shielded.Server)
	return shielded
}
