package config

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/protocol/mcpspec"
)

// MCPPath is where the MCP servers that definitions name are set up.
func (c *Config) MCPPath() string { return filepath.Join(c.Dir, "mcp.json") }

// MCPLoginPath is where the sign-in to the server at a URL is stored. It is beside the ledger, where the broker may write and
// no sandbox can read.
func (c *Config) MCPLoginPath(address string) string {
	return filepath.Join(filepath.Dir(c.LoginPath()), fmt.Sprintf("mcp-%x.json", sha256.Sum256([]byte(strings.TrimSuffix(address, "/")))))
}

// HoldsKey reports whether a server's settings contain a provider's key.
func (c *Config) HoldsKey(server mcpspec.Server) bool {
	return slices.ContainsFunc(c.keyValues(), server.Holds)
}

func (c *Config) loanPath(loan string) string {
	return filepath.Join(c.StateDir, "mcp", filepath.Base(loan))
}

// LendServers saves a sender's MCP servers for its turn, and returns a name for this loan. The settings may contain
// credentials, so they go in a private file and not in the record.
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

// LentServers reads the servers that LendServers saved. It returns none after EndLoan.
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

// EndLoan removes the file that LendServers wrote.
func (c *Config) EndLoan(loan string) {
	if loan != "" {
		_ = os.Remove(c.loanPath(loan))
	}
}
