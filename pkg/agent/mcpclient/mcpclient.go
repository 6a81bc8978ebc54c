// Package mcpclient talks to one MCP server, and prints what it says for a model to read.
package mcpclient

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/suggest"
	"github.com/spore/spore/pkg/base/version"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/mcpspec"
	"github.com/spore/spore/pkg/ui/cli"
)

const maxLine = 16 << 20

// Client is a session with one server.
type Client struct {
	name    string
	session *mcp.ClientSession
	out     io.Writer
}

// Connect starts or reaches the server, with this process's rights and proxy.
func Connect(ctx context.Context, server mcpspec.Server, out io.Writer) (*Client, error) {
	var transport mcp.Transport = &mcp.StreamableClientTransport{
		Endpoint: server.URL, HTTPClient: &http.Client{Transport: withHeaders(server.Headers)}, DisableStandaloneSSE: true,
	}
	if server.URL == "" {
		cmd := exec.Command(server.Command, server.Args...)
		cmd.Env, cmd.Stderr = os.Environ(), os.Stderr
		for name, value := range server.Env {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		transport = &mcp.CommandTransport{Command: cmd, TerminateDuration: time.Second}
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "spore", Version: version.String()}, nil).Connect(ctx, transport, nil)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, exec.ErrNotFound):
		return nil, fault.New(fault.MCPFailed, "the sandbox has no %s", server.Command).Hint("the user can lend its directory with reads: in spore.cmk")
	case err != nil && server.URL == "":
		return nil, fault.New(fault.MCPFailed, "%s did not start: %w", server.Name, err).
			Hint("if it must write, as npx and uvx do, use wsexec; if it lacks a file, the user can lend its directory with reads: in spore.cmk")
	case errors.Is(err, syscall.ECONNREFUSED): // only the sandbox's own loopback is dialled without the proxy
		return nil, fault.New(fault.MCPFailed, "cannot reach %s: nothing in the sandbox listens at its address", server.Name).
			Hint("if it runs on the user's machine, they can add its host and port to network: in spore.cmk")
	case err != nil:
		return nil, fault.New(fault.MCPFailed, "cannot reach %s: %w", server.Name, err)
	}
	return &Client{server.Name, session, out}, nil
}

type withHeaders map[string]string

func (h withHeaders) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if request.Response == nil || request.Response.Request.URL.Host == request.URL.Host && request.Response.Request.Response == nil {
		for name, value := range h {
			request.Header.Set(name, value) // never after a redirect to another host
		}
	}
	return http.DefaultTransport.RoundTrip(request)
}

// Close ends the session, and a server that is a command.
func (c *Client) Close() { _ = c.session.Close() }

func (c *Client) tools(ctx context.Context) (all []*mcp.Tool, err error) {
	for tool, err := range c.session.Tools(ctx, nil) {
		if err != nil {
			return nil, fault.New(fault.MCPFailed, "%s did not list its tools: %w", c.name, err)
		}
		all = append(all, tool)
	}
	return all, nil
}

// List prints a line for each tool, with no schema.
func (c *Client) List(ctx context.Context) error {
	tools, err := c.tools(ctx)
	if instructions := c.session.InitializeResult().Instructions; instructions != "" {
		fmt.Fprintf(c.out, "%s\n\n", instructions)
	}
	for _, tool := range tools {
		fmt.Fprintf(c.out, "%s\t%s\n", tool.Name, plain.Line(tool.Description, 160))
	}
	fmt.Fprintln(c.out, "\nEach run of $SPORE_MCP is a new session. For calls that share state, give - as the TOOL, and lines of \"TOOL ARGUMENTS\" on stdin.")
	return err
}

// Describe prints one tool's description and the schema of its arguments.
func (c *Client) Describe(ctx context.Context, name string) error {
	tools, err := c.tools(ctx)
	if err != nil {
		return err
	}
	var names []string
	for _, tool := range tools {
		if names = append(names, tool.Name); tool.Name == name {
			fmt.Fprintln(c.out, tool.Description)
			return json.NewEncoder(c.out).Encode(tool.InputSchema)
		}
	}
	return fault.New(fault.NotFound, "%s has no tool %.80q", c.name, name).Hint("%s", suggest.Hint(name, names))
}

// Call prints a tool's text, and saves its images and other binary content in files that it names.
func (c *Client) Call(ctx context.Context, tool, arguments string) error {
	var object map[string]json.RawMessage
	if json.Unmarshal([]byte(arguments), &object) != nil || object == nil {
		return fault.New(fault.Usage, "the arguments of %.80q are not a JSON object", tool).Hint("write {} for none")
	}
	result, err := c.session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: object})
	if err != nil {
		return cli.WithStatus(fault.New(fault.MCPFailed, "%s: %w", tool, err), cli.Failed)
	}
	for _, content := range result.Content {
		if err := c.print(content); err != nil {
			return err
		}
	}
	if len(result.Content) == 0 && result.StructuredContent != nil {
		err = json.NewEncoder(c.out).Encode(result.StructuredContent)
	}
	if result.IsError {
		return cli.WithStatus(fault.New(fault.MCPFailed, "%s reported an error", tool), cli.Failed)
	}
	return err
}

// CallEach makes a call for each line, and stops at the first that fails.
func (c *Client) CallEach(ctx context.Context, from io.Reader) error {
	lines := bufio.NewScanner(from)
	lines.Buffer(nil, maxLine)
	for lines.Scan() {
		if tool, arguments, _ := strings.Cut(strings.TrimSpace(lines.Text()), " "); tool != "" {
			if err := c.Call(ctx, tool, arguments); err != nil {
				return err
			}
		}
	}
	return lines.Err()
}

func (c *Client) print(content mcp.Content) (err error) {
	switch content := content.(type) {
	case *mcp.TextContent:
		_, err = fmt.Fprintln(c.out, content.Text)
	case *mcp.ImageContent:
		err = c.save(content.MIMEType, content.Data)
	case *mcp.AudioContent:
		err = c.save(content.MIMEType, content.Data)
	case *mcp.EmbeddedResource:
		if resource := content.Resource; resource != nil && resource.Blob != nil {
			err = c.save(resource.MIMEType, resource.Blob)
		} else if resource != nil {
			_, err = fmt.Fprintln(c.out, resource.Text)
		}
	default:
		err = json.NewEncoder(c.out).Encode(content)
	}
	return err
}

func (c *Client) save(kind string, data []byte) error {
	pattern := "mcp-*"
	if extensions, _ := mime.ExtensionsByType(kind); len(extensions) > 0 {
		pattern += extensions[0]
	}
	file, err := os.CreateTemp("", pattern)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	fmt.Fprintf(c.out, "[%s saved as %s]\n", plain.Line(kind, 80), file.Name())
	return errors.Join(err, file.Close())
}
