package watch

import (
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/protocol/journal"
	"github.com/spore/spore/pkg/sandbox/runlater"
)

// unshare gives an installed package's file an inode of its own before it is changed. uv and pnpm install by hard links into the
// user's cache, so a change in place would also change the cache, and every other project that has the package.
func (r *request) unshare(p *place) error {
	if p.stat.Nlink < 2 || !p.is(unix.S_IFREG) || r.isOwn(p) || !slices.ContainsFunc(strings.Split(p.below, "/"), runlater.IsPackages) {
		return nil
	}
	return r.change(p, journal.KeepUnlinked, true, func() error {
		name := ".spore-copy-" + strconv.FormatUint(p.stat.Ino, 10)
		err := copyBeside(p, name)
		if err == nil {
			err = unix.Renameat(p.dir, name, p.dir, p.name)
		}
		if err != nil && !errors.Is(err, unix.EEXIST) {
			_ = unix.Unlinkat(p.dir, name, 0)
		}
		return err
	})
}

func copyBeside(p *place, name string) error {
	from, err := p.open(unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	source := os.NewFile(uintptr(from), p.name)
	defer source.Close()
	to, err := unix.Openat(p.dir, name, unix.O_WRONLY|exclusive|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	copied := os.NewFile(uintptr(to), name)
	_, err = io.Copy(copied, source)
	return errors.Join(err, unix.Fchmod(to, p.stat.Mode&0o777), copied.Close(),
		unix.UtimesNanoAt(p.dir, name, []unix.Timespec{p.stat.Atim, p.stat.Mtim}, unix.AT_SYMLINK_NOFOLLOW))
}
