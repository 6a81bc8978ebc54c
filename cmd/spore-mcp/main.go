// Command spore-mcp is $SPORE_MCP: it calls the tools of a turn's MCP servers, from inside the sandbox.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spore/spore/pkg/agent/mcpclient"
	"github.com/spore/spore/pkg/protocol/door"
	"github.com/spore/spore/pkg/protocol/mcpspec"
	"github.com/spore/spore/pkg/ui/cli"
)

const description = `Use MCP servers. With no argument, list them. With a SERVER, list its tools. With a TOOL, show its schema. With ARGUMENTS too, call it.

A server that is a command lives for one run of this program, with the rights of your call: use wsexec if it must write. To keep its state over several calls, give - as the TOOL, and lines of "TOOL ARGUMENTS" on stdin.`

type grammar struct {
	Server    string `arg:"" optional:""`
	Tool      string `arg:"" optional:""`
	Arguments string `arg:"" optional:"" help:"A JSON object, or - to read one from stdin."`
}

func main() { cli.Exit("mcp", run(context.Background()), false) }

func run(ctx context.Context) error {
	var args grammar
	if _, err := cli.Parse("$SPORE_MCP", description, &args, os.Args[1:]); err != nil {
		return err
	}
	runner, err := door.Dial(nil)
	if err != nil {
		return err
	}
	defer runner.Close()
	if args.Server == "" {
		var names []string
		if err = runner.Call(ctx, mcpspec.MethodList, nil, &names); err == nil {
			fmt.Println(strings.Join(names, "\n"))
		}
		return err
	}
	var server mcpspec.Server
	if err := runner.Call(ctx, mcpspec.MethodOpen, args.Server, &server); err != nil {
		return err
	}
	client, err := mcpclient.Connect(ctx, server, os.Stdout)
	if err != nil {
		return err
	}
	defer client.Close()
	switch {
	case args.Tool == "":
		return client.List(ctx)
	case args.Tool == "-":
		return client.CallEach(ctx, os.Stdin)
	case args.Arguments == "":
		return client.Describe(ctx, args.Tool)
	case args.Arguments == "-":
		text, err := io.ReadAll(os.Stdin)
		if err != nil {
			return err
		}
		args.Arguments = string(text)
	}
	return client.Call(ctx, args.Tool, args.Arguments)
}
