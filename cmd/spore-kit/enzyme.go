package main

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/spore/spore/pkg/protocol/cell"
	"github.com/spore/spore/pkg/protocol/door"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/ui/cli"
)

// notRun is a shell's status for a command that it cannot find.
const notRun cli.Status = 127

func init() {
	programs["enzyme"] = program{"Run a program that was lent to this sub-agent, in the sub-agent's directory.", &enzymeProgram{}}
}

type enzymeProgram struct {
	Words []string `arg:"" name:"name" passthrough:"partial" help:"The enzyme, and then its arguments."`
}

func (*enzymeProgram) Run() error {
	status, err := runEnzyme(os.Args[1:]) // use the raw arguments, because the parser would drop a --
	if err != nil {
		return cli.WithStatus(err, notRun)
	}
	return cli.Status(status)
}

func runEnzyme(args []string) (status int, err error) {
	runner, err := door.Dial(nil)
	if err != nil {
		return 0, err
	}
	defer runner.Close()
	stdin, feed, inErr := os.Pipe()
	output, stdout, outErr := os.Pipe()
	diagnostics, stderr, errErr := os.Pipe()
	if err := errors.Join(inErr, outErr, errErr); err != nil {
		return 0, err
	}
	var words [][]byte
	for _, arg := range args {
		words = append(words, []byte(arg))
	}
	wait, err := runner.Start(cell.EnzymeMethod, words, stdin, stdout, stderr)
	if rpc.CloseFiles([]*os.File{stdin, stdout, stderr}); err != nil {
		return 0, err
	}
	go func() {
		_, _ = io.Copy(feed, os.Stdin)
		_ = feed.Close()
	}()
	var copying sync.WaitGroup
	copying.Go(func() { _, _ = io.Copy(os.Stdout, output) })
	copying.Go(func() { _, _ = io.Copy(os.Stderr, diagnostics) })
	copying.Wait()
	err = wait(context.Background(), &status)
	return status, err
}
