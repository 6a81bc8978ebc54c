package sandbox

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/protocol/rpc"
)

// OpenPath opens a path with O_PATH. It follows no symbolic link, so that a link that appears after planning cannot redirect a
// mount or a rule.
func OpenPath(path string) (int, error) {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return -1, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return fd, nil
}

// CloneTree returns a detached copy of the mounts at m.Source, with m's restrictions.
func (m Mount) CloneTree() (*os.File, error) {
	source, err := m.ID.Open(m.Source)
	if err != nil {
		return nil, err
	}
	defer func() { _ = unix.Close(source) }()
	fd, err := unix.OpenTree(source, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH|unix.AT_RECURSIVE)
	if err != nil {
		return nil, &os.PathError{Op: "bind", Path: m.Source, Err: err}
	}
	// If the copy stayed shared, anything mounted on it would appear on the host.
	attributes := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NOSUID, Propagation: unix.MS_PRIVATE}
	if m.Kind != DeviceMount {
		attributes.Attr_set |= unix.MOUNT_ATTR_NODEV
	}
	if m.Access == ReadOnly || m.Access == Frozen || m.Kind == DeviceMount || m.Layer != "" {
		attributes.Attr_set |= unix.MOUNT_ATTR_RDONLY
	}
	if err := unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &attributes); err != nil {
		_ = unix.Close(fd)
		return nil, &os.PathError{Op: "restrict", Path: m.Source, Err: err}
	}
	return os.NewFile(uintptr(fd), m.Source), nil
}

// noIDMapError says that root cannot map the ids of a path to strangerID.
type noIDMapError struct {
	path  string
	owner owner
	cause error
}

func (e *noIDMapError) Error() string { return "mapping owners: " + e.cause.Error() }

// sendTrees copies the host's trees and passes them to spore-confine. Root does this, since the user inside may not even be able
// to reach the paths.
func (s *Sandbox) sendTrees(user identity) error {
	trees, err := cloneTrees(s.plan.HostMounts(), user)
	for batch := range slices.Chunk(trees, rpc.MaxFiles) {
		if err == nil {
			err = s.conn.Notify(MethodTrees, nil, batch...)
		}
		rpc.CloseFiles(batch)
	}
	return err
}

func cloneTrees(mounts []Mount, user identity) (trees []*os.File, err error) {
	for _, mount := range mounts {
		tree, err := mount.CloneTree()
		if err != nil {
			return trees, err
		}
		trees = append(trees, tree)
		if !user.mapped || !mount.lent() {
			continue
		}
		// A tree that everyone may read is still usable without a map.
		if err := lend(tree, mount.owner, user.host); err != nil && (mount.Access != ReadOnly && mount.Layer == "" || !mount.public) {
			return trees, &noIDMapError{mount.Source, mount.owner, err}
		}
	}
	return trees, nil
}

// lent reports whether the user inside needs the rights of the mount's owner.
func (m Mount) lent() bool {
	return m.Kind == TreeMount && (m.origin == fromGrant || m.origin == fromUser && !m.public)
}
