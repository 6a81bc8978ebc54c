package runner

import (
	"os"
	"sync"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/sandbox"
)

// spares are a broker and a sandbox that boot while their turn is planned and its message goes to disk.
type spares struct {
	box *sandbox.Spare
	// broker waits for the process to start. It gives nil if that failed, and the turn then tries again and reports the error.
	broker      func() *broker
	brokerTaken bool
}

// startSpares starts no broker if settings is nil.
func startSpares(settings *config.Config, stderr *os.File) *spares {
	s := &spares{broker: sync.OnceValue(func() *broker { return startSpareBroker(settings, stderr) })}
	go s.broker()
	s.box = sandbox.NewSpare(stderr)
	return s
}

func startSpareBroker(settings *config.Config, stderr *os.File) *broker {
	if settings == nil {
		return nil
	}
	process, err := BrokerCommand(settings)
	if err != nil {
		return nil
	}
	process.Stderr, process.Dir = stderr, "/"
	started, _ := launchBroker(process)
	return started
}

// expect makes the broker connect to a provider as soon as it has booted.
func (s *spares) expect(url string) {
	go func() {
		if spare := s.broker(); spare != nil {
			_ = spare.Notify(protocol.BrokerExpect, url)
		}
	}()
}

// spareBroker gives the spare to its first caller only. By a later turn it might be dead, or have old settings.
func (s *spares) spareBroker() *broker {
	if s.brokerTaken {
		return nil
	}
	s.brokerTaken = true
	return s.broker()
}

func (s *spares) takeBroker(settings *config.Config, mode sandbox.Mode) (*broker, error) {
	if spare := s.spareBroker(); spare != nil {
		if mode != sandbox.Unsafe {
			return spare, nil
		}
		spare.close()
	}
	return startBroker(settings, mode)
}

// discard ends the spares that no turn has taken.
func (s *spares) discard() {
	s.box.Discard()
	if spare := s.spareBroker(); spare != nil {
		spare.close()
	}
}
