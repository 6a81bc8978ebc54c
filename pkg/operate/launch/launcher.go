package launch

import (
	"context"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/spore/spore/pkg/base/sibling"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/protocol/rpc"
)

// StartLauncher starts the process that stays unconfined for a server. The launcher reads the given files for the server,
// and does not inherit the withheld variables.
func StartLauncher(home string, files, withheld []string) (*rpc.Conn, error) {
	return startLauncher(append([]string{home}, files...), withheld)
}

// StartReadOnlyLauncher starts a launcher that answers only MethodFindings, for a server that must change nothing.
func StartReadOnlyLauncher(home string) (*rpc.Conn, error) {
	return startLauncher([]string{"--read-only", home}, nil)
}

func startLauncher(args, withheld []string) (*rpc.Conn, error) {
	launcher, err := sibling.Verb(context.Background(), append([]string{Verb}, args...)...)
	if err != nil {
		return nil, err
	}
	launcher.Env = slices.DeleteFunc(os.Environ(), func(assignment string) bool {
		name, value, _ := strings.Cut(assignment, "=")
		return slices.ContainsFunc(withheld, func(variable string) bool {
			return variable == name || config.Holds(value, os.Getenv(variable))
		})
	})
	launcher.Dir = "/"
	launcher.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // it ends with the connection, and not with a Ctrl-C
	socket, err := rpc.StartConnected(launcher)
	if err != nil {
		return nil, err
	}
	go func() { _ = launcher.Wait() }()
	return rpc.Serve(socket, nil), nil
}

// Verb is the hidden subcommand of spore that runs a launcher.
const Verb = "__launcher"

// The launcher's methods. The one parameter of each is a name.
const (
	MethodWake     = "wake"
	MethodShow     = "show"
	MethodPaused   = "paused"
	MethodRelease  = "release"
	MethodHealthy  = "healthy"
	MethodFindings = "findings"
	MethodMetrics  = "metrics"
	MethodFile     = "file"
)

// PauseState is the result of MethodPaused.
type PauseState struct {
	Why    string
	Paused bool
}

// Call sends a launcher one request, and waits for its answer.
func Call[R any](launcher *rpc.Conn, method, name string) (result R, err error) {
	err = launcher.Call(context.Background(), method, name, &result)
	return result, err
}
