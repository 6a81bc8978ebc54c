package confine

import (
	"os"

	"golang.org/x/sys/unix"
)

// openTerminal returns the master of a new pseudo-terminal, and its other end.
func openTerminal() ([]*os.File, error) {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	master, err := unix.Open("/dev/ptmx", flags|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, doing("open a terminal", err)
	}
	ends := []*os.File{os.NewFile(uintptr(master), "master")}
	if err := unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0); err != nil {
		return ends, doing("unlock a terminal", err)
	}
	terminal, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(master), unix.TIOCGPTPEER, flags)
	if errno != 0 {
		return ends, doing("open a terminal", errno)
	}
	return append(ends, os.NewFile(terminal, "terminal")), nil
}
