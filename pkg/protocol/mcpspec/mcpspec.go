// Package mcpspec is the settings of MCP servers, and how their credentials are kept out of a sandbox. It links no MCP client,
// which only spore-mcp needs.
package mcpspec

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/fault"
)

// MaxServers is how many one turn may have.
const MaxServers = 100

// Server is a command that speaks MCP on its stdio, or else the URL of an HTTP endpoint.
type Server struct {
	Name    string            `json:"name"`
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	// Dir is where the command starts.
	Dir string `json:"dir,omitempty"`
	// SSE says that the URL speaks the older transport, of server-sent events.
	SSE bool `json:"sse,omitempty"`
	// OnlyTools, unless it is nil, lists the tools that may be called. Those in NotTools may not.
	OnlyTools []string `json:"onlyTools,omitzero"`
	NotTools  []string `json:"notTools,omitempty"`
	// SignedIn says that the Authorization header stands for a sign-in, whose token the proxy renews.
	SignedIn bool `json:"signedIn,omitempty"`
}

// Check refuses servers that could not be told apart or started. Its errors quote no setting, as any may be secret.
func Check(servers []Server) error {
	if len(servers) > MaxServers {
		return fault.New(fault.TooLarge, "there are %d MCP servers, and the limit is %d", len(servers), MaxServers)
	}
	for i, s := range servers {
		address, err := url.Parse(s.URL)
		switch {
		case CheckName(s.Name) != nil:
			return CheckName(s.Name)
		case slices.ContainsFunc(servers[:i], func(other Server) bool { return other.Name == s.Name }):
			return fault.New(fault.Usage, "two MCP servers are named %q", s.Name).Hint("rename one")
		case (s.Command == "") == (s.URL == ""):
			return fault.New(fault.Usage, "the MCP server %q needs either a command or a url", s.Name)
		case s.URL != "" && (err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https"):
			return fault.New(fault.Usage, "the url of the MCP server %q is not valid", s.Name).Hint("write it like https://example.com/mcp")
		}
	}
	return nil
}

// CheckName refuses a name that could not be shown or typed.
func CheckName(name string) error {
	if name == "" || name != plain.Line(name, 100) {
		return fault.New(fault.Usage, "%.100q cannot name an MCP server", name).Hint("use one short line")
	}
	return nil
}

// Offers reports whether the settings let a tool be called.
func (s Server) Offers(tool string) bool {
	return !slices.Contains(s.NotTools, tool) && (s.OnlyTools == nil || slices.Contains(s.OnlyTools, tool) || slices.Contains(s.OnlyTools, "*"))
}

// Origin is the scheme, host and port of the URL.
func (s Server) Origin() string {
	address, err := url.Parse(s.URL)
	if err != nil {
		return ""
	}
	return address.Scheme + "://" + address.Host
}

// Summary is what the server runs or where it is, without what looks like a credential.
func (s Server) Summary() string {
	if s.URL != "" {
		unfilled, _, _ := strings.Cut(lastPart(s.URL, "@"), "?") // a variable in the host leaves no URL to parse
		return cmp.Or(strings.TrimPrefix(s.Origin(), "://"), unfilled)
	}
	words := slices.Concat([]string{s.Command}, s.Args)
	for i, word := range slices.Backward(words) {
		if i > 0 && isSecretFlag(words[i-1]) || holdsCredential(word) {
			words[i] = "***"
		}
	}
	return strings.Join(words, " ")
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
	s.Dir = change(s.Dir)
	for i, arg := range s.Args {
		s.Args[i] = change(arg)
	}
	return s
}

// Holds reports whether any setting contains the text.
func (s Server) Holds(text string) bool {
	return s.any(func(value string) bool { return strings.Contains(value, text) })
}

// LooksSecret reports whether any setting has the shape of a credential.
func (s Server) LooksSecret() bool { return s.any(holdsCredential) }

func (s Server) any(test func(string) bool) (found bool) {
	s.Map(func(value string) string {
		found = found || test(value)
		return value
	})
	return found
}
