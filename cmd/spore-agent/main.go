// Command spore-agent runs a turn's tool calls inside its sandbox.
package main

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/agent"
	"github.com/spore/spore/pkg/agent/tool"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/sandbox"
)

const (
	runnerDescriptor  = 3
	sandboxDescriptor = 4
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "spore-agent:", err)
		if fault.Is(err, fault.Usage) {
			os.Exit(2)
		}
		os.Exit(1)
	}
}

func run() error {
	// Commands run as the same user, and must not reach this process's memory or descriptors. Without namespaces, only
	// Landlock prevents that. The process must then stay dumpable, because its supervisor has no privilege and must read its
	// paths.
	if os.Getppid() == 1 {
		if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
			return os.NewSyscallError("prctl", err)
		}
	}
	// The agent mostly waits, and has a tiny heap. More threads would only add wake-ups, and the default collector would
	// double its memory.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(25)

	runner, err := rpc.Inherited(runnerDescriptor)
	if err != nil {
		return err
	}
	socket, err := rpc.Inherited(sandboxDescriptor)
	if err != nil {
		return err
	}
	commands := sandbox.Connect(socket)
	return agent.Run(rpc.Serve(runner, nil), func(command sandbox.Command, stdin, stdout, stderr *os.File) (tool.Process, error) {
		return commands.Start(command, stdin, stdout, stderr)
	})
}
