package config

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/mcpspec"
	"github.com/spore/spore/pkg/suggest"
	"github.com/spore/spore/pkg/textfile"
)

// MCPPath is where the MCP servers that definitions name are set up.
func (c *Config) MCPPath() string { return filepath.Join(c.Dir, "mcp.json") }

// MCPServers reads the named servers, with each ${VARIABLE} filled in. It reads nothing for no names.
func (c *Config) MCPServers(names []string) ([]mcpspec.Server, error) {
	if len(names) == 0 {
		return nil, nil
	}
	members, err := readObject(c.MCPPath())
	if err != nil {
		return nil, err
	}
	var known []string
	written := map[string]json.RawMessage{}
	if wrapper, ok := members.find("mcpServers"); !ok || json.Unmarshal(wrapper.value, &written) != nil {
		return nil, fault.New(Invalid, "%s has no mcpServers object", c.MCPPath()).Hint(`write {"mcpServers": {"NAME": {"command": "PROGRAM"}}}`)
	}
	for name := range written {
		known = append(known, name)
	}
	slices.Sort(known)
	servers := make([]mcpspec.Server, len(names))
	for i, name := range names {
		if written[name] == nil {
			return nil, fault.New(fault.NotFound, "%s has no server named %.80q", c.MCPPath(), name).Hint("%s", suggest.Hint(name, known))
		}
		if json.Unmarshal(written[name], &servers[i]) != nil {
			return nil, fault.New(Invalid, "%s: the server %s is malformed", c.MCPPath(), name).
				Hint("command and url are strings, args is a list of strings, and env and headers are objects of strings")
		}
		servers[i].Name = name
		servers[i] = servers[i].Map(func(text string) string {
			filled, missing := c.fillBraces(text)
			if missing != "" {
				err = fault.New(MissingKey, "the MCP server %s needs %.80s, which is not set", name, missing).Hint("add it to %s", c.EnvironmentPath())
			}
			return filled
		})
	}
	return servers, err
}

func (c *Config) fillBraces(text string) (filled, missing string) {
	for {
		before, rest, opened := strings.Cut(text, "${")
		name, after, closed := strings.Cut(rest, "}")
		if !opened || !closed {
			return filled + text, missing
		}
		if c.Env(name) == "" {
			missing = name
		}
		filled, text = filled+before+c.Env(name), after
	}
}

// HoldsKey reports whether a server's settings contain a provider's key.
func (c *Config) HoldsKey(server mcpspec.Server) bool {
	return slices.ContainsFunc(c.keyValues(), server.Holds)
}

func (c *Config) loanPath(loan string) string {
	return filepath.Join(c.StateDir, "mcp", filepath.Base(loan))
}

// LendServers leaves a sender's servers for its turn, and returns the name of the loan. They may hold
// credentials, so they pass through a private file and not through the record.
func (c *Config) LendServers(servers []mcpspec.Server) (string, error) {
	loan := rand.Text()
	text, err := json.Marshal(servers)
	if err == nil && int64(len(text)) > MaxSize {
		err = textfile.TooLarge("the settings of the MCP servers", MaxSize)
	}
	if err == nil {
		err = os.MkdirAll(filepath.Dir(c.loanPath(loan)), 0o700)
	}
	if err == nil {
		err = os.WriteFile(c.loanPath(loan), text, 0o600)
	}
	return loan, err
}

// LentServers returns none once the loan has ended.
func (c *Config) LentServers(loan string) (servers []mcpspec.Server, err error) {
	if loan == "" {
		return nil, nil
	}
	text, err := textfile.Read(c.loanPath(loan), MaxSize)
	if err == nil {
		err = json.Unmarshal(text, &servers)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return servers, err
}

// EndLoan removes what LendServers left.
func (c *Config) EndLoan(loan string) {
	if loan != "" {
		_ = os.Remove(c.loanPath(loan))
	}
}
