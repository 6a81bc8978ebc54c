package confine

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/sandbox"
)

const (
	inert = unix.MS_NOSUID | unix.MS_NODEV
	// procFlags keep /proc read-only, since its files' modes are shared with the host.
	procFlags = inert | unix.MS_NOEXEC | unix.MS_RDONLY
)

// buildRoot replaces the host's file system with the plan's. It takes over the trees that were passed.
func buildRoot(plan sandbox.Plan, trees []*os.File) ([]sandbox.Shortfall, error) {
	defer func() { rpc.CloseFiles(trees) }()
	defer unix.Umask(unix.Umask(0o022))
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return nil, doing("make mounts private", err)
	}
	if !plan.Passed {
		for _, mount := range plan.HostMounts() {
			tree, err := mount.CloneTree()
			if err != nil {
				return nil, err
			}
			trees = append(trees, tree)
		}
	}
	if err := enterEmptyRoot(plan); err != nil {
		return nil, err
	}
	if plan.LayerTree.Source == "" {
		return mountAll(&plan, trees)
	}
	if err := attach(trees[0], sandbox.Mount{Path: layersDir(&plan), IsDir: true}); err != nil {
		return nil, doing("mount the layers", err)
	}
	shortfalls, err := mountAll(&plan, trees[1:])
	return shortfalls, errors.Join(err, removeLayers(&plan))
}

func mountAll(plan *sandbox.Plan, trees []*os.File) (shortfalls []sandbox.Shortfall, err error) {
	for i, mount := range plan.Mounts {
		if mount.FromHost() {
			err, trees = attach(trees[0], mount), trees[1:]
		} else {
			err = makeOwn(mount, stashOf(plan, i))
		}
		if err == nil && mount.Layer != "" {
			var refused []sandbox.Shortfall
			refused, err = overlay(plan, mount)
			shortfalls = append(shortfalls, refused...)
		}
		if err != nil {
			return nil, doing("mount "+mount.Path, err)
		}
	}
	return shortfalls, nil
}

// enterEmptyRoot leaves a root that holds only /proc, /dev/pts and the sandbox's directory.
func enterEmptyRoot(plan sandbox.Plan) error {
	const stage = "/dev" // any directory would do, and this one always exists
	if err := unix.Mount("spore", stage, "tmpfs", inert, "mode=755"); err != nil {
		return doing("mount a tmpfs", err)
	}
	for _, dir := range []string{"/proc", "/dev/pts", plan.Dir + "/.mounts"} {
		if err := os.MkdirAll(stage+dir, 0o755); err != nil {
			return err
		}
	}
	// The kernel allows a new /proc only while the host's is visible.
	if err := unix.Mount("proc", stage+"/proc", "proc", procFlags&^unix.MS_RDONLY, ""); err != nil {
		return doing("mount /proc", err)
	}
	if err := unix.Mount("devpts", stage+"/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=666,mode=620,max=256"); err != nil {
		return doing("mount /dev/pts", err)
	}
	return doing("change the root", errors.Join(
		unix.Chdir(stage), unix.PivotRoot(".", "."), unix.Unmount(".", unix.MNT_DETACH), unix.Chdir("/"),
		unix.Sethostname([]byte(sandbox.Hostname)),
	))
}

// makeOwn makes a mount that does not come from the host. A file that must cover another is kept at stash.
func makeOwn(mount sandbox.Mount, stash string) error {
	if !mount.Covers {
		if err := os.MkdirAll(filepath.Dir(mount.Path), 0o755); err != nil {
			return err
		}
		stash = mount.Path
	}
	var err error
	switch {
	case mount.Kind == sandbox.LinkMount:
		return os.Symlink(mount.Source, mount.Path)
	case mount.Kind == sandbox.ScratchMount || mount.Kind == sandbox.EmptyMount:
		if err := os.MkdirAll(mount.Path, 0o755); err != nil {
			return err
		}
		return unix.Mount("spore", mount.Path, "tmpfs", inert, "mode=755,"+mount.Source)
	case mount.Kind == sandbox.TextMount:
		err = os.WriteFile(stash, []byte(mount.Source), 0o444)
	case mount.IsDir:
		err = os.Mkdir(stash, 0)
	default:
		err = unix.Mknod(stash, unix.S_IFREG, 0)
	}
	if err != nil {
		return err
	}
	if !mount.Covers && mount.Kind == sandbox.TextMount {
		return nil
	}
	tree, err := sandbox.Mount{Source: stash}.CloneTree()
	if err != nil {
		return err
	}
	defer func() { _ = tree.Close() }()
	mount.Covers = true
	return attach(tree, mount)
}

func attach(tree *os.File, mount sandbox.Mount) error {
	if !mount.Covers {
		err := os.MkdirAll(filepath.Dir(mount.Path), 0o755)
		if err == nil && mount.IsDir {
			err = unix.Mkdir(mount.Path, 0o755)
		} else if err == nil {
			err = unix.Mknod(mount.Path, unix.S_IFREG|0o644, 0)
		}
		if err != nil && !errors.Is(err, unix.EEXIST) {
			return err
		}
	}
	target, err := sandbox.OpenPath(mount.Path)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(target) }()
	return unix.MoveMount(int(tree.Fd()), "", target, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

// sealRoot makes the directories that only hold mounts read-only. What is left is the agent's view.
func sealRoot(plan sandbox.Plan) error {
	err := errors.Join(setReadOnly("/", true, 0), setReadOnly("/proc", true, 0))
	for _, mount := range plan.Mounts {
		if mount.Kind == sandbox.EmptyMount && err == nil {
			err = setReadOnly(mount.Path, true, 0)
		}
	}
	return err
}

// narrowMounts turns this thread's copy of the agent's view into a narrower one.
func narrowMounts(plan *sandbox.Plan, view sandbox.View) error {
	var closed []string
	for _, mount := range plan.Mounts {
		var err error
		switch {
		case mount.Access == sandbox.ReadOnly:
		case !mount.Access.WritableIn(view):
			closed, err = append(closed, mount.Path), setReadOnly(mount.Path, true, unix.AT_RECURSIVE)
		case mount.Covers && slices.ContainsFunc(closed, func(dir string) bool { return sandbox.Within(mount.Path, dir) }):
			err = setReadOnly(mount.Path, false, 0)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func setReadOnly(path string, readOnly bool, flags uint) error {
	attributes := unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY}
	if readOnly {
		attributes = unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}
	}
	return doing("protect "+path, unix.MountSetattr(unix.AT_FDCWD, path, flags|unix.AT_SYMLINK_NOFOLLOW, &attributes))
}
