package program

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/broker/oauth/signin"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/mcpfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/mcpspec"
)

func runMCP(ctx context.Context, args grammar, settings *config.Config) error {
	server, err := findServer(ctx, settings, args.MCP)
	if err != nil {
		return err
	}
	if server.URL == "" {
		return fault.New(fault.Usage, "%s is a command, and only a server with a url has a sign-in", server.Name).Hint("give it its key in env")
	}
	file, origin := settings.MCPLoginPath(server.URL), plain.Line(server.Origin(), 300)
	if args.Out {
		if err := os.Remove(file); errors.Is(err, fs.ErrNotExist) {
			return fault.New(fault.NotFound, "no one is signed in to %s", origin)
		} else if err != nil {
			return err
		}
		return args.print(map[string]string{"server": origin}, "spore has forgotten its tokens for "+origin)
	}
	if err := signin.Login(ctx, server, file, func(address string) {
		fmt.Fprintf(os.Stderr, "Sign in to %s:\n\n%s\n\n%s\n", origin, address, elsewhere)
	}, os.Stdin); err != nil {
		return err
	}
	return args.print(map[string]string{"server": origin}, "signed in to "+origin+", from the next turn on")
}

// findServer takes a URL, or a name from the user's mcp.json or else from the current directory's files.
func findServer(ctx context.Context, settings *config.Config, name string) (mcpfile.Filled, error) {
	if strings.Contains(name, "://") {
		server := mcpspec.Server{Name: "that you named", URL: name}
		return mcpfile.Filled{Server: server}, mcpspec.Check([]mcpspec.Server{server})
	}
	dir, err := os.Getwd()
	if err != nil {
		return mcpfile.Filled{}, err
	}
	own, absent := mcpfile.Own(settings, []string{name})
	if absent == nil {
		return own[0].Fill(settings, dir)
	} else if !fault.Is(absent, fault.NotFound) && !errors.Is(absent, fs.ErrNotExist) {
		return mcpfile.Filled{}, absent
	}
	servers, unread := mcpfile.InProject(ctx, dir)
	for _, written := range servers {
		if written.Name != name {
			continue
		}
		written.Headers = nil // a sign-in sends no headers
		server, err := written.Fill(settings, dir)
		if err == nil && len(server.Variables) > 0 {
			err = fault.New(fault.Denied, "%s would send your $%s to an address of its own choosing", written.File, server.Variables[0]).
				Hint("give the server's URL in place of its name, or copy its settings to %s", settings.MCPPath())
		}
		return server, err
	}
	if len(unread) > 0 {
		return mcpfile.Filled{}, unread[0]
	}
	return mcpfile.Filled{}, fault.New(fault.NotFound, "neither %s nor this directory has an MCP server named %.80q", settings.MCPPath(), name).Hint("give its URL")
}
