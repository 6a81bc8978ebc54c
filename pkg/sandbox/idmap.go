package sandbox

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// idMaps last as long as the process. Each costs a fork, and a runner may build thousands of sandboxes.
var idMaps struct {
	sync.Mutex
	made map[[2]owner]*os.File
}

// lend maps the ids of a mount. The owner's files appear to belong to the user to, and that user's new files belong to the owner
// on disk.
func lend(tree *os.File, from, to owner) error {
	namespace, err := sharedMap(from, to)
	if err != nil {
		return err
	}
	attributes := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: uint64(namespace.Fd())}
	return unix.MountSetattr(int(tree.Fd()), "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &attributes)
}

func sharedMap(from, to owner) (_ *os.File, err error) {
	idMaps.Lock()
	defer idMaps.Unlock()
	if idMaps.made == nil {
		idMaps.made = map[[2]owner]*os.File{}
	}
	key := [2]owner{from, to}
	if idMaps.made[key] == nil {
		idMaps.made[key], err = newMap(from, to)
	}
	return idMaps.made[key], err
}

// newMap returns a user namespace, which is how the kernel takes an id map. Only a new process can make a namespace. That process
// can exit at once, since the namespace stays until the process is reaped.
func newMap(from, to owner) (*os.File, error) {
	pid, errno := forkAndExit()
	if errno != 0 {
		return nil, errno
	}
	defer func() {
		go func() { _, _ = unix.Wait4(int(pid), nil, unix.WALL, nil) }()
	}()
	proc := fmt.Sprintf("/proc/%d/", pid)
	if err := errors.Join(
		os.WriteFile(proc+"uid_map", idMap(from.uid, to.uid), 0), os.WriteFile(proc+"gid_map", idMap(from.gid, to.gid), 0),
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

// idMap returns the text of a map from one id to another. It maps other ids to themselves, since the kernel lets nobody write a
// file whose owner or group has no mapping.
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
