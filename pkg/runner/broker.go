package runner

import (
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/egress"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/rpc"
	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/sibling"
)

// BrokerDied is the type of the error of a turn that lost its broker.
const BrokerDied fault.Type = "BROKER_DIED"

// brokerGrace is how long a broker may take to answer a cancel, or to exit.
const brokerGrace = 2 * time.Second

// broker is a turn's spore-broker process.
type broker struct {
	*rpc.Conn
	process *exec.Cmd
}

func startBroker(settings *config.Config, mode sandbox.Mode) (*broker, error) {
	program, err := sibling.Path("spore-broker")
	if err != nil {
		return nil, err
	}
	ours, theirs, err := rpc.Pair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	process := &exec.Cmd{
		Path: program, Args: []string{program, settings.StateDir}, Stderr: os.Stderr, ExtraFiles: []*os.File{theirs},
		Env: variables(settings, strings.Fields("TZ "+egress.BrokerVariables)...),
	}
	if mode == sandbox.Unsafe {
		process.Args = append(process.Args, "--unsafe")
	}
	if err := process.Start(); err != nil {
		_ = ours.Close()
		return nil, err
	}
	return &broker{rpc.Serve(ours, nil), process}, nil
}

func (b *broker) close() {
	b.Close()
	overdue := time.AfterFunc(brokerGrace, func() { _ = b.process.Process.Kill() })
	defer overdue.Stop()
	_ = b.process.Wait()
}

// variables returns those of the named variables that are set, and is never nil, which would mean all.
func variables(settings *config.Config, names ...string) []string {
	set := []string{}
	for _, name := range names {
		if value := settings.Env(name); value != "" {
			set = append(set, name+"="+value)
		}
	}
	return set
}
