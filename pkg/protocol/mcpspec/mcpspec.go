// Package mcpspec is the settings of MCP servers, and how their credentials are kept out of a sandbox.
// It links no MCP client: that is spore-mcp's.
package mcpspec

import (
	"net/url"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/fault"
)

// What $SPORE_MCP asks at the door.
const (
	// MethodList gives the servers' names.
	MethodList = "mcp.list"
	// MethodOpen takes a name and gives its Server, once the user has approved any credential in that.
	MethodOpen = "mcp.open"
)

// MaxServers is how many one turn may have.
const MaxServers = 100

// Server is a command that speaks MCP on its stdio, or else the URL of a streamable HTTP endpoint.
type Server struct {
	Name    string            `json:"name"`
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

// Check refuses servers that could not be told apart or started. Its errors quote no setting, as any may be secret.
func Check(servers []Server) error {
	if len(servers) > MaxServers {
		return fault.New(fault.TooLarge, "%d MCP servers are past the limit of %d", len(servers), MaxServers)
	}
	for i, s := range servers {
		address, err := url.Parse(s.URL)
		switch {
		case s.Name == "" || s.Name != plain.Line(s.Name, 100):
			return fault.New(fault.Usage, "%.100q cannot name an MCP server", s.Name).Hint("use one short line")
		case slices.ContainsFunc(servers[:i], func(other Server) bool { return other.Name == s.Name }):
			return fault.New(fault.Usage, "two MCP servers are named %q", s.Name).Hint("rename one")
		case (s.Command == "") == (s.URL == ""):
			return fault.New(fault.Usage, "the MCP server %q needs either a command or a url", s.Name)
		case s.URL != "" && (err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https"):
			return fault.New(fault.Usage, "the url of the MCP server %q is not one", s.Name).Hint("write it like https://example.com/mcp")
		}
	}
	return nil
}

// Names lists the servers' names.
func Names(servers []Server) []string {
	names := make([]string, len(servers))
	for i, s := range servers {
		names[i] = s.Name
	}
	return names
}

// Map returns a copy with each setting's value passed through change.
func (s Server) Map(change func(string) string) Server {
	each := func(values map[string]string) map[string]string {
		changed := map[string]string{}
		for name, value := range values {
			changed[name] = change(value)
		}
		return changed
	}
	s.Command, s.URL, s.Env, s.Headers, s.Args = change(s.Command), change(s.URL), each(s.Env), each(s.Headers), slices.Clone(s.Args)
	for i, arg := range s.Args {
		s.Args[i] = change(arg)
	}
	return s
}

// Holds reports whether any setting contains the text.
func (s Server) Holds(text string) (found bool) {
	s.Map(func(value string) string {
		found = found || strings.Contains(value, text)
		return value
	})
	return found
}
