// Package accept takes connections from a listening socket, as files.
//
// Package net does this too, but it would add its resolver and every kind of socket to binaries that start on each turn.
package accept

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Next waits for a connection. It fails only once the listener, which must be non-blocking, is closed.
// The flags are those of accept4(2), and SOCK_CLOEXEC is always added.
func Next(listener *os.File, flags int) (*os.File, error) {
	raw, err := listener.SyscallConn()
	if err != nil {
		return nil, err
	}
	for {
		var fd int
		var refusal error
		if err := raw.Read(func(listening uintptr) bool {
			fd, _, refusal = unix.Accept4(int(listening), flags|unix.SOCK_CLOEXEC)
			return refusal != unix.EAGAIN
		}); err != nil {
			return nil, err
		}
		if refusal == nil {
			return os.NewFile(uintptr(fd), "connection"), nil
		}
		time.Sleep(10 * time.Millisecond) // out of descriptors, until a client leaves
	}
}
