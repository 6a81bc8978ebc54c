package front

import (
	"os"
	"os/signal"
	"syscall"
	"time"
	"unsafe"
)

// readerTimeout is how long after a signal the front still waits for a reader.
const readerTimeout = 100 * time.Millisecond

// interruption is the one signal that the front catches.
type interruption struct {
	cause syscall.Signal
	// came is closed once cause is set, and overdue when patience has run out.
	came, overdue chan struct{}
}

// relaySignal passes on one signal. A second is not caught.
func relaySignal(link *os.File) *interruption {
	i := &interruption{came: make(chan struct{}), overdue: make(chan struct{})}
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(caught, syscall.SIGHUP)
	}
	go func() {
		i.cause = (<-caught).(syscall.Signal)
		close(i.came)
		_, _ = link.Write(appendFrame(nil, signalFrame, string([]byte{byte(i.cause)})))
		time.Sleep(readerTimeout)
		signal.Stop(caught) // only now, since timeout and a closing terminal send two at once
		close(i.overdue)
	}()
	return i
}

// dieIfCame ends the process by its signal, if there has been one.
func (i *interruption) dieIfCame() {
	select {
	case <-i.came:
		DieOf(i.cause)
	default:
	}
}

// DieOf ends this process by a signal. That makes a shell leave its loop, which an exit status would not.
func DieOf(cause syscall.Signal) {
	if cause == syscall.SIGINT || cause == syscall.SIGTERM || cause == syscall.SIGHUP { // others might dump a core of the wrong process
		restoreDefault(cause)
		_ = syscall.Kill(os.Getpid(), cause)
	}
	os.Exit(128 + int(cause))
}

// restoreDefault leaves a signal to the kernel. signal.Reset leaves it to Go, which prints its stacks on SIGQUIT.
func restoreDefault(of syscall.Signal) {
	const setSize = 8
	var action [4]uint64 // a struct sigaction of SIG_DFL, with no flags and no mask
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(of), uintptr(unsafe.Pointer(&action)), 0, setSize, 0, 0)
}
