// Command spore-mcp is $SPORE_MCP: it calls the tools of a turn's MCP servers, from inside the sandbox.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"

	"github.com/spore/spore/pkg/agent/mcpclient"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/door"
	"github.com/spore/spore/pkg/protocol/mcpspec"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/ui/cli"
)

const description = `Use MCP servers. With no argument, list them. With a SERVER, list its tools. With a TOOL, show its schema. With ARGUMENTS too, call it. With - as the TOOL, make a call for each line of "TOOL ARGUMENTS" on stdin.

A server keeps its state until the turn ends. One that is a command can write only under wsexec: if it must, use wsexec for all its calls.`

type grammar struct {
	Server    string `arg:"" optional:""`
	Tool      string `arg:"" optional:""`
	Arguments string `arg:"" optional:"" help:"A JSON object, or - to read one from stdin."`
	Resources bool   `help:"List the server's resources."`
	Read      string `placeholder:"URI" help:"Print one of the server's resources."`
}

func main() { cli.Exit("mcp", run(context.Background()), false) }

func run(ctx context.Context) error {
	if len(os.Args) == 2 && os.Args[1] == mcpspec.KeepArg {
		return mcpclient.Keep(3)
	}
	var args grammar
	if _, err := cli.Parse("$SPORE_MCP", description, &args, os.Args[1:]); err != nil {
		return err
	}
	runner, err := door.Dial(nil)
	if err != nil {
		return err
	}
	defer runner.Close()
	ask := func(action mcpspec.Action, subject, arguments string) error {
		return use(ctx, runner, mcpspec.Use{Server: args.Server, Action: action, Subject: subject}, arguments)
	}
	switch {
	case args.Server == "":
		var names []string
		if err = runner.Call(ctx, mcpspec.MethodList, nil, &names); err == nil {
			fmt.Println(strings.Join(names, "\n"))
		}
		return err
	case args.Resources:
		return ask(mcpspec.ListResources, "", "")
	case args.Read != "":
		return ask(mcpspec.ReadResource, args.Read, "")
	case args.Tool == "":
		return ask(mcpspec.ListTools, "", "")
	case args.Tool == "-":
		lines := bufio.NewScanner(os.Stdin)
		lines.Buffer(nil, mcpclient.MaxMessage)
		for err == nil && lines.Scan() {
			if tool, arguments, _ := strings.Cut(strings.TrimSpace(lines.Text()), " "); tool != "" {
				err = ask(mcpspec.CallTool, tool, arguments)
			}
		}
		return errors.Join(err, lines.Err())
	case args.Arguments == "":
		return ask(mcpspec.DescribeTool, args.Tool, "")
	case args.Arguments == "-":
		text, err := io.ReadAll(os.Stdin)
		if err != nil {
			return err
		}
		args.Arguments = string(text)
	}
	return ask(mcpspec.CallTool, args.Tool, args.Arguments)
}

// use has the answer written to a file in memory. If the process that keeps the MCP session had this command's stdout, it
// could hold that open forever.
func use(ctx context.Context, runner *rpc.Conn, request mcpspec.Use, arguments string) error {
	in, err := rpc.MemoryFile("arguments")
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := rpc.MemoryFile("answer")
	if err != nil {
		return err
	}
	defer out.Close()
	if _, err := in.WriteString(arguments); err != nil {
		return err
	}
	failure := runner.Call(ctx, mcpspec.MethodUse, request, nil, in, out)
	if _, err := io.Copy(os.Stdout, io.NewSectionReader(out, 0, math.MaxInt64)); failure == nil {
		return err
	}
	if fault.Is(failure, fault.MCPToolFailed) {
		return cli.WithStatus(failure, cli.Failed)
	}
	return failure
}
