package front

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// outlet is the front's stdout or stderr. After a signal, a slow reader of the stream cannot delay the command's end.
type outlet struct {
	file *os.File
	fd   int32
	// overdue is closed when the reader is no longer waited for. At the reader's first delay after that, the rest of the output is
	// dropped.
	overdue <-chan struct{}
	dropped bool
}

func (o *outlet) write(text string) error {
	if o.dropped {
		return nil
	}
	written := make(chan error, 1)
	go func() { // not O_NONBLOCK, which would affect every process that shares the stream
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
		case <-time.After(readerTimeout / 10):
			o.dropped = o.full()
		}
	}
	return nil
}

// full reports whether a write is waiting for its reader, and not only for the CPU.
func (o *outlet) full() bool {
	ready, err := unix.Poll([]unix.PollFd{{Fd: o.fd, Events: unix.POLLOUT}}, 0)
	return err == nil && ready == 0
}
