package sandbox

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// lender makes the files of a tree's owner appear as another user's, and that user's new files the owner's.
type lender struct {
	to   owner
	maps map[owner]*os.File
}

func (l *lender) lend(tree *os.File, from owner) (err error) {
	if l.maps[from] == nil {
		if l.maps[from], err = l.newMap(from); err != nil {
			return err
		}
	}
	attributes := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: uint64(l.maps[from].Fd())}
	return unix.MountSetattr(int(tree.Fd()), "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &attributes)
}

// newMap returns a user namespace, which is how the kernel takes a map. Only a new process can
// make one, but it need not live: the namespace stays until the process is reaped.
func (l *lender) newMap(from owner) (*os.File, error) {
	pid, errno := forkAndExit()
	if errno != 0 {
		return nil, errno
	}
	defer func() {
		go func() { _, _ = unix.Wait4(int(pid), nil, unix.WALL, nil) }()
	}()
	proc := fmt.Sprintf("/proc/%d/", pid)
	if err := errors.Join(
		os.WriteFile(proc+"uid_map", idMap(from.uid, l.to.uid), 0), os.WriteFile(proc+"gid_map", idMap(from.gid, l.to.gid), 0),
	); err != nil {
		return nil, err
	}
	return os.Open(proc + "ns/user")
}

// forkAndExit returns only in the parent. The child has no runtime, so it must not grow its stack.
//
//go:nosplit
//go:norace
func forkAndExit() (uintptr, syscall.Errno) {
	pid, _, errno := syscall.RawSyscall6(unix.SYS_CLONE, unix.CLONE_NEWUSER|unix.CLONE_FILES, 0, 0, 0, 0, 0)
	if pid == 0 && errno == 0 {
		_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, 0, 0, 0, 0, 0, 0)
	}
	return pid, errno
}

// idMap leaves other ids as they are, since the kernel lets nobody write a file whose owner or group has no mapping.
func idMap(from, to int) []byte {
	below := min(from, to)
	var text []byte
	for _, ids := range [][3]int{{from, to, 1}, {0, 0, below}, {below + 1, below + 1, to - below - 1}} {
		if ids[2] > 0 {
			text = fmt.Appendln(text, ids[0], ids[1], ids[2])
		}
	}
	return text
}

func (l *lender) close() {
	for _, namespace := range l.maps {
		_ = namespace.Close()
	}
}
