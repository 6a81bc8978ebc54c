package runner

import (
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/spore/spore/pkg/base/sibling"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/sandbox/egress"
)

// brokerGrace is how long a broker may take to answer a cancel, or to exit.
const brokerGrace = 2 * time.Second

// broker is a turn's spore-broker process.
type broker struct {
	*rpc.Conn
	process *exec.Cmd
}

// BrokerCommand is spore-broker for the user's ledger, with the variables that it needs and no others.
func BrokerCommand(settings *config.Config, flags ...string) (*exec.Cmd, error) {
	program, err := sibling.Path("spore-broker")
	if err != nil {
		return nil, err
	}
	process := exec.Command(program, append(flags, settings.StateDir)...)
	process.Env = variables(settings, strings.Fields("TZ "+egress.BrokerVariables)...)
	if settings.Ledger != "" {
		process.Args, process.Env = append(process.Args, settings.Ledger), append(process.Env, variables(settings, protocol.LedgerPassword)...)
	}
	return process, nil
}

func startBroker(settings *config.Config, mode sandbox.Mode) (*broker, error) {
	process, err := BrokerCommand(settings)
	if err != nil {
		return nil, err
	}
	if mode == sandbox.Unsafe {
		process.Args = append(process.Args, "--unsafe")
	}
	return launchBroker(process)
}

func launchBroker(process *exec.Cmd) (*broker, error) {
	// A batch runs in the terminal's process group. Its broker must not end on Ctrl-C before the batch knows why.
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	socket, err := rpc.StartConnected(process)
	if err != nil {
		return nil, err
	}
	return &broker{rpc.Serve(socket, nil), process}, nil
}

func (b *broker) close() {
	b.Close()
	overdue := time.AfterFunc(brokerGrace, func() { _ = b.process.Process.Kill() })
	defer overdue.Stop()
	_ = b.process.Wait()
}

// variables returns those of the named variables that are set. It never returns nil, which exec.Cmd would take to mean all
// variables.
func variables(settings *config.Config, names ...string) []string {
	set := []string{}
	for _, name := range names {
		if value := settings.Env(name); value != "" {
			set = append(set, name+"="+value)
		}
	}
	return set
}
