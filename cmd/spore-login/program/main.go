// Package program is the code of spore-login. It is a package so that several programs can share one installed file.
package program

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/alecthomas/kong"

	"github.com/spore/spore/pkg/base/version"
	"github.com/spore/spore/pkg/broker/chatgpt"
	"github.com/spore/spore/pkg/broker/chatgpt/signin"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/ui/cli"
)

const (
	patience  = 10 * time.Minute
	elsewhere = "If the browser is on another machine, its last page will not load: paste that page's address here."
)

type grammar struct {
	MCP     string           `name:"mcp" placeholder:"SERVER" help:"The MCP server to sign in to, by its name or its URL."`
	Out     bool             `help:"Sign out."`
	JSON    bool             `name:"json" help:"Print the outcome as JSON."`
	Version kong.VersionFlag `help:"Print the version."`
}

// Main runs spore-login, and ends the process.
func Main() {
	var args grammar
	_, err := cli.Parse("spore-login", "Sign in to a ChatGPT plan or an MCP server.", &args, os.Args[1:], kong.Vars{"version": version.String()})
	if err == nil {
		err = run(args)
	}
	cli.Exit("spore", err, args.JSON)
}

func run(args grammar) error {
	settings, err := config.Load()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if args.MCP != "" {
		return runMCP(ctx, args, settings)
	}
	if args.Out {
		revoked, err := signin.Logout(settings.LoginPath())
		if err != nil {
			return err
		}
		if !revoked {
			cli.Notef("spore: OpenAI has not confirmed it; disconnect spore in ChatGPT's settings too")
		}
		return args.print(map[string]bool{"revoked": revoked}, "signed out")
	}
	email, err := signin.Login(ctx, cmp.Or(os.Getenv("SPORE_CHATGPT_ISSUER"), signin.Issuer), settings.LoginPath(), func(address string) {
		fmt.Fprintf(os.Stderr, "Continue with ChatGPT:\n\n%s\n\n%s\n", address, elsewhere)
	}, os.Stdin)
	if _, absent := settings.Provider(config.PlanProvider); err == nil && absent != nil {
		err = settings.AddProvider(config.Provider{Name: config.PlanProvider, API: protocol.Responses, URL: chatgpt.Resource, Free: true})
	}
	if err != nil {
		return err
	}
	return args.print(map[string]string{"account": email}, "signed in as "+email+"; the models chatgpt/ID now use your plan, whose usage is at https://chatgpt.com/settings/usage")
}

func (g grammar) print(value any, line string) error {
	if g.JSON {
		return cli.JSON(value)
	}
	_, err := fmt.Println(line)
	return err
}
