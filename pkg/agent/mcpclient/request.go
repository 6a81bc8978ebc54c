package mcpclient

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/suggest"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
)

const templatesTime = 5 * time.Second

// request is one use of an open session. It asks only for what the server says that it has, since some servers never answer other
// requests.
type request struct {
	*session
	out io.Writer
}

func (r request) has() mcp.ServerCapabilities {
	if has := r.client.InitializeResult().Capabilities; has != nil {
		return *has
	}
	return mcp.ServerCapabilities{}
}

func (r request) tools(ctx context.Context) (all []*mcp.Tool, err error) {
	if has := r.has(); has.Tools == nil && (has.Resources != nil || has.Prompts != nil) {
		return nil, nil
	}
	for tool, err := range r.client.Tools(ctx, nil) {
		if err != nil {
			return nil, r.explain(fault.MCPFailed, r.server.Name+" did not list its tools", err)
		}
		if r.server.Offers(tool.Name) {
			all = append(all, tool)
		}
	}
	return all, nil
}

// listTools prints a line for each tool, with the shape of its arguments.
func (r request) listTools(ctx context.Context) error {
	tools, err := r.tools(ctx)
	if instructions := r.client.InitializeResult().Instructions; instructions != "" {
		fmt.Fprintf(r.out, "%s\n\n", instructions)
	}
	for _, tool := range tools {
		fmt.Fprintf(r.out, "%s\t%s\t%s\n", tool.Name, plain.Line(tool.Description, 160), plain.Line(signature(tool.InputSchema, 0), maxSignature))
	}
	fmt.Fprintf(r.out, "\nAdd TOOL '{JSON}' to call one, or TOOL alone for its whole schema. The server keeps its state until the turn ends.\n")
	if r.has().Resources != nil {
		fmt.Fprintln(r.out, "It also has resources: add --resources, or --read URI.")
	}
	return err
}

// describe prints one tool's description and schemas.
func (r request) describe(ctx context.Context, name string) error {
	tools, err := r.tools(ctx)
	if err != nil {
		return err
	}
	var names []string
	for _, tool := range tools {
		if names = append(names, tool.Name); tool.Name != name {
			continue
		}
		if err := r.printJSON(tool.Description+"\n", tool.InputSchema); err != nil || tool.OutputSchema == nil {
			return err
		}
		return r.printJSON("Its result: ", tool.OutputSchema)
	}
	return fault.New(fault.NotFound, "%s has no tool %.80q", r.server.Name, name).Hint("%s", suggest.Hint(name, names))
}

func (r request) call(ctx context.Context, tool string, arguments io.Reader) error {
	if !r.server.Offers(tool) {
		return fault.New(fault.Denied, "the settings of %s switch %.80q off", r.server.Name, tool)
	}
	text, err := textfile.ReadAll("the arguments", arguments, MaxMessage)
	if err != nil {
		return err
	}
	var object map[string]json.RawMessage
	if json.Unmarshal(text, &object) != nil || object == nil {
		return fault.New(fault.Usage, "the arguments of %.80q are not a JSON object", tool).Hint("write {} for none")
	}
	result, err := r.client.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: object})
	if err != nil {
		return r.explain(fault.MCPToolFailed, tool, err)
	}
	for _, content := range result.Content {
		if err := r.print(content); err != nil {
			return err
		}
	}
	if structured := result.StructuredContent; structured != nil && !slices.ContainsFunc(result.Content, repeats(structured)) {
		err = r.printJSON("", structured)
	}
	if result.IsError {
		return fault.New(fault.MCPToolFailed, "%s reported an error", tool)
	}
	return err
}

func (r request) listResources(ctx context.Context) error {
	if r.has().Resources == nil {
		return fault.New(fault.NotFound, "%s has no resources", r.server.Name)
	}
	for resource, err := range r.client.Resources(ctx, nil) {
		if err != nil {
			return r.explain(fault.MCPFailed, r.server.Name+" did not list its resources", err)
		}
		fmt.Fprintf(r.out, "%s\t%s\n", resource.URI, plain.Line(resource.Name+" "+resource.Description, 160))
	}
	// Nothing says whether a server has templates, so one that does not answer is taken to have none.
	ctx, cancel := context.WithTimeout(ctx, templatesTime)
	defer cancel()
	for template, err := range r.client.ResourceTemplates(ctx, nil) {
		if err != nil {
			fmt.Fprintln(r.out, "[it lists no templates]")
			break
		}
		fmt.Fprintf(r.out, "%s\t%s\n", template.URITemplate, plain.Line(template.Name+" "+template.Description, 160))
	}
	return nil
}

func (r request) read(ctx context.Context, uri string) error {
	if r.has().Resources == nil {
		return fault.New(fault.NotFound, "%s has no resources", r.server.Name)
	}
	result, err := r.client.ReadResource(ctx, &mcp.ReadResourceParams{URI: uri})
	if err != nil {
		return r.explain(fault.MCPToolFailed, uri, err)
	}
	for _, resource := range result.Contents {
		if err := r.printResource(resource, len(result.Contents) > 1); err != nil {
			return err
		}
	}
	return nil
}
