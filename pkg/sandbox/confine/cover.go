package confine

import (
	"errors"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/sandbox"
)

// stashOf returns where the file is kept that covers the plan's mount with this index.
func stashOf(plan *sandbox.Plan, index int) string {
	return fmt.Sprintf("%s/.mounts/%d", plan.Dir, index)
}

// cover hides a path again in every mount namespace. The kernel drops a mount when the host replaces the file under it.
func (c *commands) cover(path string) error {
	index := slices.IndexFunc(c.plan.Mounts, func(mount sandbox.Mount) bool { return mount.Path == path })
	if index < 0 {
		return nil // it lies below another cover
	}
	here := func() error {
		tree, err := sandbox.Mount{Source: stashOf(c.plan, index)}.CloneTree()
		if err != nil {
			return err
		}
		defer func() { _ = tree.Close() }()
		return attach(tree, sandbox.Mount{Path: path, Covers: true})
	}
	c.starting.Lock() // no view is made meanwhile
	defer c.starting.Unlock()
	err := here()
	if c.inner != nil {
		err = errors.Join(err, inMounts(c.inner.pidfd, here))
	}
	for kind, view := range c.views {
		if view != nil && sandbox.View(kind) != c.widest() {
			namespace, unopened := unix.Open(fmt.Sprintf("/proc/self/task/%d/ns/mnt", view.thread), unix.O_RDONLY|unix.O_CLOEXEC, 0)
			if unopened != nil {
				return doing("find a view's mounts", unopened)
			}
			err = errors.Join(err, inMounts(namespace, here))
			_ = unix.Close(namespace)
		}
	}
	return doing("cover "+path, err)
}

// inMounts runs a job on a new thread in another mount namespace. A view's own thread cannot do it, since it has no capabilities
// left.
func inMounts(namespace int, job func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so that the thread ends with the goroutine
		err := errors.Join(unix.Unshare(unix.CLONE_FS), unix.Setns(namespace, unix.CLONE_NEWNS))
		if err == nil {
			err = job()
		}
		done <- err
	}()
	return <-done
}
