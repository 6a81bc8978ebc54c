package confine

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/sandbox/confine/seccomp"
)

// chmodSetgid changes a mode for a command if the file is a directory, where setgid only chooses the group of new files.
// A team's directories have that bit, and git, cp and chmod all set it again. The file is reached through the command's
// own mounts, so what is read-only to it stays so.
func chmodSetgid(call seccomp.Call, waits func() bool) (err error) {
	thread := fmt.Sprintf("/proc/%d/", call.Thread)
	at, path, mode := int32(unix.AT_FDCWD), "", call.Args[1]
	switch call.Number {
	case unix.SYS_FCHMOD:
		at = int32(call.Args[0])
	case unix.SYS_FCHMODAT:
		at, mode = int32(call.Args[0]), call.Args[2]
		path, err = readPath(thread, call.Args[1])
	default: // chmod, which only some architectures have
		path, err = readPath(thread, call.Args[0])
	}
	if err != nil {
		return err
	}
	dir, err := openDirectoryAs(thread, at, path)
	if err == unix.ENOTDIR { //nolint:errorlint // it is an Errno
		return unix.EPERM
	} else if err != nil {
		return err
	}
	defer func() { _ = unix.Close(dir) }()
	if !waits() {
		return unix.ESRCH
	}
	return unix.Chmod(ownDescriptors+strconv.Itoa(dir), uint32(mode)&0o3777)
}

const ownDescriptors = "/proc/self/fd/"

func readPath(thread string, address uint64) (string, error) {
	memory, err := os.Open(thread + "mem")
	if err != nil {
		return "", unix.EPERM
	}
	defer memory.Close()
	text := make([]byte, unix.PathMax)
	size, _ := memory.ReadAt(text, int64(address))
	path, _, ends := bytes.Cut(text[:size], []byte{0})
	if !ends || len(path) == 0 {
		return "", unix.ENOENT
	}
	return string(path), nil
}

// openDirectoryAs opens what a path means to a thread, or with no path the thread's descriptor.
func openDirectoryAs(thread string, at int32, path string) (int, error) {
	const flags = unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC
	// This is how the C library changes a mode without following a link.
	if number, err := strconv.ParseInt(strings.TrimPrefix(path, ownDescriptors), 10, 32); err == nil && strings.HasPrefix(path, ownDescriptors) {
		at, path = int32(number), ""
	}
	start := thread + "cwd"
	if at != unix.AT_FDCWD {
		start = thread + "fd/" + strconv.Itoa(int(at))
	}
	if path == "" {
		return unix.Open(start, flags, 0)
	}
	if !filepath.IsAbs(path) {
		from, err := os.Readlink(start)
		if err != nil {
			return 0, err
		}
		path = from + "/" + path
	}
	root, err := unix.Open(thread+"root", flags, 0)
	if err != nil {
		return 0, err
	}
	defer func() { _ = unix.Close(root) }()
	for {
		// A rename anywhere on the machine can spoil the kernel's proof that .. stayed within the root.
		if dir, err := unix.Openat2(root, path, &unix.OpenHow{Flags: flags, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS}); err != unix.EAGAIN {
			return dir, err
		}
	}
}
