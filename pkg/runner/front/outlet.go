package front

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// outlet is a stream of the front, whose reader cannot hold up a command that has been signalled.
type outlet struct {
	file *os.File
	fd   int32
	// overdue is closed when a reader is no longer waited for. From its first delay after that, the stream is dropped.
	overdue <-chan struct{}
	dropped bool
}

func (o *outlet) write(text string) error {
	if o.dropped {
		return nil
	}
	written := make(chan error, 1)
	go func() { // O_NONBLOCK would reach every process that shares the stream
		_, err := o.file.WriteString(text)
		written <- err
	}()
	select {
	case err := <-written:
		return err
	case <-o.overdue:
	}
	for !o.dropped {
		select {
		case err := <-written:
			return err
		case <-time.After(patience / 10):
			o.dropped = o.full()
		}
	}
	return nil
}

// full tells a write that waits for its reader from one that only waits for the CPU.
func (o *outlet) full() bool {
	ready, err := unix.Poll([]unix.PollFd{{Fd: o.fd, Events: unix.POLLOUT}}, 0)
	return err == nil && ready == 0
}
