package config

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/suggest"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/mcpspec"
)

// MCPPath is where the MCP servers that definitions name are set up.
func (c *Config) MCPPath() string { return filepath.Join(c.Dir, "mcp.json") }

// MCPServers reads the named servers, with each ${VARIABLE} filled in. It reads nothing for no names.
func (c *Config) MCPServers(names []string) ([]mcpspec.Server, error) {
	if len(names) == 0 {
		return nil, nil
	}
	text, err := textfile.Read(c.MCPPath(), MaxSize)
	if err != nil {
		return nil, err
	}
	var written []Entry
	root, err := ServerFile{Path: c.MCPPath(), Text: text}.Root()
	if err == nil {
		err = root.Read(Fields{"mcpServers": func(e Entry) (err error) {
			written, err = e.Members()
			return err
		}})
	}
	if err != nil {
		return nil, err
	}
	var known []string
	for _, entry := range written {
		known = append(known, entry.Key)
	}
	servers := make([]mcpspec.Server, len(names))
	for i, name := range names {
		at := slices.Index(known, name)
		if at < 0 {
			return nil, fault.New(fault.NotFound, "%s has no server named %.80q", c.MCPPath(), name).Hint("%s", suggest.Hint(name, known))
		}
		if servers[i], err = c.readMCPServer(written[at]); err != nil {
			return nil, err
		}
	}
	return servers, nil
}

func (c *Config) readMCPServer(entry Entry) (mcpspec.Server, error) {
	server := mcpspec.Server{Name: entry.Key, Env: map[string]string{}, Headers: map[string]string{}}
	pairs := func(into map[string]string) func(Entry) error {
		return func(e Entry) error {
			members, err := e.Members()
			for _, m := range members {
				text, wrong := m.text()
				into[m.Key], err = text, cmp.Or(err, wrong)
			}
			return err
		}
	}
	err := entry.Read(Fields{
		"command": Text(&server.Command), "url": Text(&server.URL), "env": pairs(server.Env), "headers": pairs(server.Headers),
		"args": func(e Entry) error {
			if json.Unmarshal(e.JSON, &server.Args) != nil {
				return e.Wrong("this must be a list of strings")
			}
			return nil
		},
		// Other programs' files have it. A command or a url says as much.
		"type": func(e Entry) error {
			if kind, _ := e.text(); !slices.Contains([]string{"stdio", "http", "streamable-http"}, kind) {
				return e.Wrong("this must be stdio or http")
			}
			return nil
		},
	})
	server = server.Map(func(text string) string {
		filled, missing := c.fillBraces(text)
		if missing != "" && err == nil {
			err = fault.New(fault.MissingKey, "the MCP server %s needs %.80s, which is not set", entry.Key, missing).Hint("add it to %s", c.EnvironmentPath())
		}
		return filled
	})
	return server, err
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
