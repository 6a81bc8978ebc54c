// Package foreground runs one sandboxed command as if it were this process: with its standard
// streams, its terminal and the signals that it gets.
package foreground

import (
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/sandbox"
)

// Run returns once the command has ended, the sandbox is closed and the output is out.
// A command whose directory is not in the sandbox starts in its root.
func Run(box *sandbox.Sandbox, command sandbox.Command) (sandbox.Exit, error) {
	signals := make(chan os.Signal, 8)
	for _, kind := range []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGWINCH} {
		if !signal.Ignored(kind) { // an ignored signal stays ignored, as under nohup
			signal.Notify(signals, kind)
		}
	}
	streams := &streams{box: box}
	exit, err := run(streams, command, signals)
	// Closing ends what was left in the background, and with it the output.
	return exit, errors.Join(err, box.Close(), streams.finish())
}

func run(streams *streams, command sandbox.Command, signals <-chan os.Signal) (sandbox.Exit, error) {
	files, err := streams.open()
	if err != nil {
		return sandbox.Exit{}, err
	}
	command.Terminal = streams.master != nil
	process, err := streams.box.Start(command, files...)
	if fault.Is(err, fault.NoSuchDirectory) {
		command.Dir = "/"
		process, err = streams.box.Start(command, files...)
	}
	streams.release()
	if err != nil {
		return sandbox.Exit{}, err
	}
	go func() {
		for received := range signals {
			if received == syscall.SIGWINCH && streams.master != nil {
				streams.resize()
			} else {
				_ = process.Signal(received.(syscall.Signal))
			}
		}
	}()
	return process.Wait()
}
