// Spore-confine runs a command that sees only the system's programs and the paths that it is given.
package main

import (
	"fmt"
	"os"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/sandbox/confine"
)

// The exit statuses that do not come from the command. They are the same as those of env(1).
const (
	failedStatus    = 125
	cannotRunStatus = 126
	notFoundStatus  = 127
)

func main() {
	status, err := dispatch(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "spore-confine:", err)
		switch status = failedStatus; fault.From(err, fault.Internal).Type {
		case fault.CannotExecute:
			status = cannotRunStatus
		case fault.CommandNotFound:
			status = notFoundStatus
		}
	}
	os.Exit(status)
}

func dispatch(args []string) (int, error) {
	if len(args) == 1 && args[0] == sandbox.ServeArg {
		return 0, confine.Serve(3)
	}
	return run(args)
}
