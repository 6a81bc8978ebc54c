package sandbox

import (
	"fmt"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/rpc"
)

// OpenPath opens a path for its place alone. It follows no symbolic link, so that none that
// appears after planning can redirect a mount or a rule.
func OpenPath(path string) (int, error) {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return -1, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return fd, nil
}

// CloneTree returns a detached copy of the mounts at m.Source, with m's restrictions.
func (m Mount) CloneTree() (*os.File, error) {
	source, err := OpenPath(m.Source)
	if err != nil {
		return nil, err
	}
	defer func() { _ = unix.Close(source) }()
	fd, err := unix.OpenTree(source, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH|unix.AT_RECURSIVE)
	if err != nil {
		return nil, &os.PathError{Op: "bind", Path: m.Source, Err: err}
	}
	// Were it left shared, what is mounted on the copy would appear on the host.
	attributes := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NOSUID, Propagation: unix.MS_PRIVATE}
	if m.Kind != DeviceMount {
		attributes.Attr_set |= unix.MOUNT_ATTR_NODEV
	}
	if m.Access == ReadOnly || m.Kind == DeviceMount {
		attributes.Attr_set |= unix.MOUNT_ATTR_RDONLY
	}
	if err := unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &attributes); err != nil {
		_ = unix.Close(fd)
		return nil, &os.PathError{Op: "restrict", Path: m.Source, Err: err}
	}
	return os.NewFile(uintptr(fd), m.Source), nil
}

// noIDMapError says that root cannot lend a path to a stranger.
type noIDMapError struct {
	owner owner
	cause error
}

func (e *noIDMapError) Error() string { return "mapping owners: " + e.cause.Error() }

// cloneTrees is root's part of the mounting: the inner user may not even reach the paths.
// The caller closes the trees, after an error too.
func cloneTrees(mounts []Mount, program string, user identity) (trees []*os.File, err error) {
	lender := lender{program: program, to: user.host, maps: map[owner]*os.File{}}
	defer lender.close()
	for _, mount := range mounts {
		if !mount.FromHost() {
			continue
		}
		tree, err := mount.CloneTree()
		if err != nil {
			return trees, err
		}
		trees = append(trees, tree)
		if !user.mapped || !mount.lent() {
			continue
		}
		// What everyone may read is still of use without a map.
		if err := lender.lend(tree, mount.owner); err != nil && (mount.Access != ReadOnly || !mount.public) {
			return trees, &noIDMapError{mount.owner, err}
		}
	}
	return trees, nil
}

// lender makes the files of a tree's owner appear as another user's, and that user's new files the owner's.
type lender struct {
	program string
	to      owner
	maps    map[owner]*os.File
	holders []*os.Process
}

// lent reports whether the inner user stands in for the mount's owner.
func (m Mount) lent() bool {
	return m.Kind == TreeMount && (m.origin == fromGrant || m.origin == fromUser && !m.public)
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

// newMap returns a user namespace, which is how the kernel takes a map. Only a new process can make one.
func (l *lender) newMap(from owner) (*os.File, error) {
	stdin, held, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer rpc.CloseFiles([]*os.File{stdin, held})
	holder, err := os.StartProcess(l.program, []string{"spore-confine", HoldArg}, &os.ProcAttr{
		Env: []string{}, Files: []*os.File{stdin},
		Sys: &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER, UidMappings: idMap(from.uid, l.to.uid), GidMappings: idMap(from.gid, l.to.gid)},
	})
	if err != nil {
		return nil, err
	}
	l.holders = append(l.holders, holder)
	defer func() { _ = holder.Kill() }()
	return os.Open(fmt.Sprintf("/proc/%d/ns/user", holder.Pid))
}

// idMap leaves other ids as they are, since the kernel lets nobody write a file whose owner or group has no mapping.
func idMap(from, to int) []syscall.SysProcIDMap {
	below := min(from, to)
	return slices.DeleteFunc([]syscall.SysProcIDMap{
		{ContainerID: from, HostID: to, Size: 1},
		{ContainerID: 0, HostID: 0, Size: below},
		{ContainerID: below + 1, HostID: below + 1, Size: to - below - 1},
	}, func(ids syscall.SysProcIDMap) bool { return ids.Size <= 0 })
}

func (l *lender) close() {
	for _, namespace := range l.maps {
		_ = namespace.Close()
	}
	for _, holder := range l.holders {
		go func() { _, _ = holder.Wait() }()
	}
}
