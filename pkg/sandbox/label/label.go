// Package label marks a process with everything that it will ever start, and finds them again.
//
// The mark is the soft RLIMIT_LOCKS, which Linux has not enforced since 2.4. Children inherit it
// through setsid and double forks, it needs no namespace or privilege, one system call reads it,
// and the sandbox's filter refuses to change it.
package label

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// Label is a sandbox's random number in its upper bits, and a command's serial number below.
type Label uint64

const serialBits = 24

// New returns the label of a new sandbox. Each next command's label is one higher.
func New() Label { return Label(1<<62 | rand.Uint64()>>2&^(1<<serialBits-1)) }

// Shares reports whether two labels belong to one sandbox.
func (l Label) Shares(other Label) bool { return l != 0 && l>>serialBits == other>>serialBits }

// Wear gives the label to this process, and so to the children that it starts next.
func (l Label) Wear() error {
	if err := unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: uint64(l), Max: unix.RLIM_INFINITY}); err != nil {
		return fmt.Errorf("the hard limit on file locks (ulimit -Hx) must be unlimited: %w", err)
	}
	return nil
}

func of(pid int) (Label, error) {
	var limit unix.Rlimit
	err := unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit)
	return Label(limit.Cur), err
}

// Find returns the other processes whose labels match. settled is false if any process ended during the search, since that process
// may have left a child that the search missed.
func Find(match func(Label) bool) (found map[int]Label, settled bool) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil, false
	}
	defer func() { _ = proc.Close() }()
	names, err := proc.Readdirnames(0)
	found, settled = map[int]Label{}, err == nil
	self := os.Getpid()
	for _, name := range names {
		if name[0] > '9' {
			continue
		}
		pid, _ := strconv.Atoi(name)
		if label, err := of(pid); errors.Is(err, unix.ESRCH) {
			settled = false
		} else if err == nil && pid != self && match(label) {
			found[pid] = label
		}
	}
	return found, settled
}

// Kill ends every other process whose label matches, and waits for them to die.
func Kill(match func(Label) bool) {
	const maxUnsettled = 20 // on a busy host, some process is always ending
	killed := map[int]int{}
	for unsettled := 0; unsettled < maxUnsettled; {
		found, settled := Find(match)
		before := len(killed)
		for pid := range found {
			if _, done := killed[pid]; !done {
				if pidfd, ok := kill(pid, match); ok {
					killed[pid] = pidfd
				} else {
					settled = false
				}
			}
		}
		// A process with SIGKILL pending cannot fork, so a pass that finds no new one is the last.
		if len(killed) == before {
			if settled {
				break
			}
			unsettled++
		}
	}
	// The wait has a limit. A process that is stuck in the kernel will run no more of its own code anyway.
	deadline := time.Now().Add(2 * time.Second)
	for _, pidfd := range killed {
		for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
			_, err = unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, max(0, int(time.Until(deadline).Milliseconds())))
		}
		_ = unix.Close(pidfd)
	}
}

// kill kills a process if its label matches. It reads the label again once it has a pidfd, since the pid may have been reused.
func kill(pid int, match func(Label) bool) (pidfd int, ok bool) {
	pidfd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return -1, false
	}
	if label, err := of(pid); err != nil || !match(label) || unix.PidfdSendSignal(pidfd, unix.SIGKILL, nil, 0) != nil {
		_ = unix.Close(pidfd)
		return -1, false
	}
	return pidfd, true
}
