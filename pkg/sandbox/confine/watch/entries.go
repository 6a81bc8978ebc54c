package watch

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/protocol/journal"
	"github.com/spore/spore/pkg/sandbox/runlater"
)

// entry resolves a path whose last name is itself to be made, moved or removed.
func (r *request) entry(arg pathArg) (*place, error) {
	p, err := r.resolve(arg, false)
	if err == nil && (p.dots || p.name == "") {
		return nil, errElsewhere // the kernel has the right error for each
	}
	return p, err
}

// newEntry is like entry, for a name that must not exist yet.
func (r *request) newEntry(arg pathArg) (*place, error) {
	p, err := r.entry(arg)
	if err == nil && p.exists() {
		return nil, unix.EEXIST
	}
	return p, err
}

func (r *request) remove(arg pathArg, flags int) error {
	p, err := r.entry(arg)
	if flags == 0 && r.beginRewrite() {
		return nil
	}
	if err != nil {
		return err
	}
	switch wantsDir := flags&unix.AT_REMOVEDIR != 0; {
	case !p.exists():
		return unix.ENOENT
	case wantsDir && !p.is(unix.S_IFDIR):
		return unix.ENOTDIR
	case !wantsDir && p.is(unix.S_IFDIR):
		return unix.EISDIR
	}
	if err := r.refuseIfOwnSettings(p); err != nil {
		return err
	}
	return r.change(p, journal.KeepUnlinked, false, func() error {
		p.stat = unix.Stat_t{}
		return unix.Unlinkat(p.dir, p.name+p.slash, flags)
	})
}

func (r *request) mkdir(arg pathArg, mode uint32) error {
	p, err := r.newEntry(arg)
	if err == nil {
		err = r.takeUmask()
	}
	if err == nil {
		err = r.admitAmongRefs(p)
	}
	if err != nil {
		return err
	}
	return r.change(p, intact, false, func() error { return unix.Mkdirat(p.dir, p.name, mode) })
}

func (r *request) mknod(arg pathArg, mode uint32) error {
	p, err := r.newEntry(arg)
	if err == nil {
		err = r.takeUmask()
	}
	switch kind := mode & unix.S_IFMT; {
	case err != nil:
		return err
	case kind == unix.S_IFCHR || kind == unix.S_IFBLK:
		return unix.EPERM
	case r.kindAt(p, 0) != runlater.Inert:
		return r.refuse(p, runsAutomatically)
	}
	if err := r.admitHead(p); err != nil {
		return err
	}
	return r.change(p, intact, true, func() error { return unix.Mknodat(p.dir, p.name+p.slash, mode, 0) })
}

func (r *request) symlink(targetAddress uint64, arg pathArg) error {
	target, err := r.text(targetAddress)
	if err != nil {
		return err
	}
	p, err := r.newEntry(arg)
	if err == nil {
		err = r.admitLink(p, target)
	}
	if err != nil {
		return err
	}
	return r.change(p, intact, false, func() error { return unix.Symlinkat(target, p.dir, p.name+p.slash) })
}

func (r *request) link(fromArg, toArg pathArg, flags int) error {
	from, fromErr := r.subject(fromArg, flags&unix.AT_SYMLINK_FOLLOW != 0, flags)
	to, toErr := r.newEntry(toArg)
	if err := r.bothOrNeither(fromErr, toErr); err != nil {
		return err
	}
	link := func() error { return unix.Linkat(from.dir, from.name, to.dir, to.name+to.slash, 0) }
	w := r.writers.byInode[from.inode()]
	if from.name == "" {
		link = func() error {
			return unix.Linkat(unix.AT_FDCWD, byNumber(from.dir), to.dir, to.name, unix.AT_SYMLINK_FOLLOW)
		}
	}
	switch {
	case w != nil && w.draft != nil, r.replacesSocket(from, to):
		return unix.EPERM
	case from.name == "" && to.watched() && w == nil, from.name != "" && !sameTree(from, to):
		return unix.EXDEV
	case !to.watched():
		return link()
	case r.kindAt(from, typeOf(from.stat.Mode)) != runlater.Inert:
		return r.refuse(from, runsAutomatically+", so it cannot have a hard link")
	case r.kindAt(to, typeOf(from.stat.Mode)) != runlater.Inert:
		return r.refuse(to, runsAutomatically+", so it cannot have a hard link")
	}
	if err := r.admit(from, to); err != nil {
		return err
	}
	return r.change(to, intact, from.name == "" || r.isOwn(from), func() error {
		if err := link(); err != nil {
			return err
		}
		r.attach(to.path, w)
		for _, name := range []string{from.path, to.path} {
			if names := r.hardLinks[from.inode()]; name != "" && len(names) < maxHardLinks && !slices.Contains(names, name) {
				r.hardLinks[from.inode()] = append(names, name)
			}
		}
		return nil
	})
}

// maxHardLinks limits how many hard links to one file are each recorded as changed when the file is written.
const maxHardLinks = 64

// sameTree reports whether a move or a link between two places is allowed. It is false where separate mounts would have made the
// call fail. Programs then copy.
func sameTree(a, b *place) bool { return a.watched() == b.watched() && a.tree == b.tree }
