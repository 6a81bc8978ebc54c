// Package mcpfile reads the files that set up MCP servers: spore's own mcp.json, and those that Claude Code, Cursor and VS Code
// keep in a project. It accepts the syntax of each of these programs in any of the files.
package mcpfile

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tidwall/jsonc"

	"github.com/spore/spore/pkg/base/suggest"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/mcpspec"
)

// projectFiles are in order of precedence. No sandbox can write them: see package runlater.
var projectFiles = []string{".mcp.json", ".cursor/mcp.json", ".vscode/mcp.json"}

// Written is a server as its file has it, with no variable filled in.
type Written struct {
	mcpspec.Server
	File     string
	Disabled bool
	EnvFile  string
	Client   Client
	// Inputs has the defaults of the file's ${input:ID}.
	Inputs map[string]string
	// Ignored names the fields that spore does not know.
	Ignored []string
	// Digest is a hash of the settings, without the credentials among them.
	Digest string
	// Public says that nothing in its settings looks like a credential.
	Public bool
	// Wrong is why the server cannot be used. The file's other servers are not affected.
	Wrong *fault.Error
	// InProject says that the file came with a project, so the user may never have read it.
	InProject bool
}

// Client is how spore is known to an authorization server that does not let clients register themselves.
type Client struct {
	ID, Secret string
	Scopes     []string
	Port       uint16
}

// Own reads the named servers of the user's mcp.json. With no names it reads no file.
func Own(settings *config.Config, names []string) (named []Written, err error) {
	if len(names) == 0 {
		return nil, nil
	}
	text, err := textfile.Read(settings.MCPPath(), config.MaxSize)
	if err != nil {
		return nil, err
	}
	all, err := Parse(settings.MCPPath(), text)
	if err != nil {
		return nil, err
	}
	var known []string
	for _, server := range all {
		known = append(known, server.Name)
	}
	for _, name := range names {
		at := slices.Index(known, name)
		if at < 0 {
			return nil, fault.New(fault.NotFound, "%s has no server named %.80q", settings.MCPPath(), name).Hint("%s", suggest.Hint(name, known))
		}
		named = append(named, all[at])
	}
	return named, nil
}

// InProject reads a project's servers, in a helper process. It returns an error for each file that cannot be read, and still
// returns the servers of the others.
func InProject(ctx context.Context, project string) (servers []Written, unread []error) {
	for _, name := range projectFiles {
		path := filepath.Join(project, name)
		if _, err := os.Lstat(path); err != nil {
			continue
		}
		var found []Written
		text, err := textfile.ReadIn(project, name, config.MaxSize)
		if err == nil {
			err = inspection.Parse(ctx, inspection.ParseMCP, inspection.Text{Name: path, Content: text}, &found)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			unread = append(unread, err)
		}
		for _, server := range found {
			if server.InProject = true; !slices.ContainsFunc(servers, func(earlier Written) bool { return earlier.Name == server.Name }) {
				servers = append(servers, server)
			}
		}
	}
	return servers, unread
}

// Parse reads a file's text, which may have comments and trailing commas.
func Parse(path string, data []byte) ([]Written, error) {
	if len(data) == 0 {
		return nil, nil
	}
	text, err := textfile.Text(fault.BadConfig, path, data)
	if err != nil {
		return nil, err
	}
	root, err := config.ServerFile{Path: path, Text: jsonc.ToJSON([]byte(text))}.Root()
	if err != nil {
		return nil, err
	}
	entries, inputs, err := serverEntries(root, false)
	if err == nil && len(entries) > mcpspec.MaxServers {
		err = root.Wrong("%d servers are past the limit of %d", len(entries), mcpspec.MaxServers)
	}
	if err != nil {
		return nil, err
	}
	servers := make([]Written, len(entries))
	for i, entry := range entries {
		servers[i] = readServer(entry)
		servers[i].File, servers[i].Inputs = path, inputs
	}
	return servers, nil
}

// serverEntries finds the servers under the key that each program uses. In a file with no such key, they are at the top level.
// With bare, every member except those keys is a server.
func serverEntries(object config.Entry, bare bool) (servers []config.Entry, inputs map[string]string, err error) {
	keys := []string{"mcpServers", "servers", "context_servers", "mcp"}
	members, err := object.Members()
	inputs = map[string]string{}
	for _, member := range members {
		var found []config.Entry
		switch nearest, near := misspeltField(member.Key, keys[:2]...); {
		case isServer(member):
			found = []config.Entry{member}
		case member.Key == "inputs":
			var declared []struct{ ID, Default string }
			_ = json.Unmarshal(member.JSON, &declared) // an input with no default is then looked up in the environment
			for _, input := range declared {
				inputs[input.ID] = input.Default
			}
		case member.Key == "mcp" && !bare: // VS Code's settings have "servers" in it, and opencode's the servers themselves
			found, inputs, err = serverEntries(member, true)
		case slices.Contains(keys, member.Key):
			found, err = member.Members()
		case bare:
			found = []config.Entry{member}
		case near:
			err = object.Wrong("%.40q is not a field", member.Key).Hint("write %q", nearest)
		}
		if err != nil {
			return nil, nil, err
		}
		servers = append(servers, found...)
	}
	return servers, inputs, err
}

func isServer(entry config.Entry) bool {
	var fields struct{ Command, URL json.RawMessage }
	return json.Unmarshal(entry.JSON, &fields) == nil &&
		slices.ContainsFunc([]json.RawMessage{fields.Command, fields.URL}, func(value json.RawMessage) bool { return len(value) > 0 && value[0] != '{' })
}
