// Package program is the code of spore-acp. It is a package so that several programs can share one installed file.
package program

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/spore/spore/pkg/base/version"
	"github.com/spore/spore/pkg/ui/acp"
	"github.com/spore/spore/pkg/ui/cli"
	"github.com/spore/spore/pkg/ui/logs"
)

const description = `Let an editor work with confined agents, over the Agent Client Protocol on stdin and stdout.

Give your editor {"command": "spore-acp"}. To try it without one: spore-acp --smoke-test "say hello"`

type grammar struct {
	acp.Options
	SmokeTest *string          `placeholder:"PROMPT" help:"Send one prompt in this directory, and print each update on stderr."`
	Version   kong.VersionFlag `help:"Print the version."`
}

// Main runs spore-acp, and ends the process.
func Main() {
	logs.Start("spore-acp")
	cli.Exit("spore-acp", run(), false)
}

func run() error {
	// Catch SIGPIPE, so that a closed stderr does not end this process. It is not ignored, because runners would inherit
	// that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	var args grammar
	if _, err := cli.Parse("spore-acp", description, &args, os.Args[1:], kong.Vars{"version": version.String()}); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if args.SmokeTest == nil {
		acp.Serve(ctx, args.Options, os.Stdin, os.Stdout, os.Stderr)
		return nil
	}
	dir, err := os.Getwd()
	if err == nil {
		err = acp.SmokeTest(ctx, args.Options, dir, *args.SmokeTest, os.Stderr)
	}
	if err != nil {
		return cli.WithStatus(err, cli.Failed)
	}
	return nil
}
