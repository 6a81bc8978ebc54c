package workspace

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Duty is work on a workspace that one process at a time may do, whether or not a turn runs.
type Duty int64

// The duties. Each is a lock on its byte of the bell file, which no agent can open.
const (
	Ticking Duty = iota
	Delivering
	Releasing
)

// Take returns a file to close when the duty is done. Unless it waits, that is nil if another process has the duty.
func (w Workspace) Take(duty Duty, wait bool) (*os.File, error) {
	file, err := os.OpenFile(w.Path(BellFile), os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	how := unix.F_OFD_SETLK
	if wait {
		how = unix.F_OFD_SETLKW
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.FcntlFlock(file.Fd(), how, &unix.Flock_t{Type: unix.F_WRLCK, Start: int64(duty), Len: 1})
	}
	if err == nil {
		return file, nil
	}
	_ = file.Close()
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
		return nil, nil
	}
	return nil, &os.PathError{Op: "lock", Path: file.Name(), Err: err}
}
