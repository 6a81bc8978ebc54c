package sandbox

import (
	"os"
	"sync"

	"github.com/spore/spore/pkg/base/sibling"
)

// Spare is a spore-confine that makes its namespaces and boots while its owner works out a policy. It has no files and runs
// nothing until then. A nil Spare is valid, and never has a process.
type Spare struct {
	user     identity
	launched chan *Sandbox
}

// NewSpare guesses at the usual policy: Contained, with no cgroup to start in.
func NewSpare(stderr *os.File) *Spare {
	spare := &Spare{launched: make(chan *Sandbox, 1)}
	go func() {
		defer close(spare.launched)
		usual := Policy{Mode: Contained, Processes: 1}
		program, err := sibling.Path("spore-confine")
		if err != nil || delegatedCgroup(usual) != "" {
			return
		}
		spare.user = chooseIdentity(usual)
		// After each fork, this process pays a page fault for every page that it writes. So both forks come early and together.
		if spare.user.mapped {
			_, _ = sharedMap(owner{os.Geteuid(), os.Getegid()}, spare.user.host)
		}
		box := newSandbox()
		if box.launch(program, Policy{Mode: Contained}, spare.user, stderr) == nil { // after a failure, Start tries again and reports the error
			spare.launched <- box
		}
		if !spare.user.mapped {
			go restrictedSettings() // ready by the time that there is a policy
		}
	}()
	return spare
}

// take gives the spare's process to one sandbox, if the guess was right.
func (s *Spare) take(policy Policy, user identity) *Sandbox {
	if s == nil {
		return nil
	}
	box := <-s.launched
	if box != nil && (policy.Mode != Contained || user != s.user) {
		_ = box.Close()
		return nil
	}
	return box
}

// Discard ends the process, unless a sandbox has taken it.
func (s *Spare) Discard() { s.take(Policy{}, identity{}) }

func newSandbox() *Sandbox {
	box := &Sandbox{handed: make(chan []*os.File, 1)}
	box.closed = sync.OnceValue(box.end)
	return box
}
