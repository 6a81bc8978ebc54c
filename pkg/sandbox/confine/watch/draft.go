package watch

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/protocol/journal"
	"github.com/spore/spore/pkg/sandbox/confine/seccomp"
	"github.com/spore/spore/pkg/sandbox/runlater"
)

// draft takes the place of a file that the host would run, since the content is not known when the file is opened. It has no name
// until it has been closed and checked. So unchecked content never appears on the host.
type draft struct {
	view    *View
	place   place
	refusal journal.Kind
	// hidden means that the draft is only compared with the hidden file at its place.
	hidden bool
}

func (r *request) openDraft(p *place, flags int, mode uint32) (int, error) {
	var content []byte
	var err error
	if p.exists() {
		if err = unix.Faccessat(p.dir, p.name, unix.W_OK, 0); err == nil && flags&unix.O_TRUNC == 0 {
			content, err = r.content(p)
		}
	}
	if err != nil {
		return 0, err
	}
	fd, err := unix.Openat(p.dir, ".", flags&(unix.O_ACCMODE|unix.O_APPEND)|unix.O_TMPFILE|unix.O_CLOEXEC, mode&0o777|0o400)
	if err != nil {
		return 0, r.refuse(p, runsAutomatically)
	}
	file := place{dir: fd}
	if err = writeAll(fd, content); err == nil && p.exists() {
		err = unix.Fchmod(fd, p.stat.Mode&0o777|0o400)
	}
	if err == nil {
		err = file.look()
	}
	if err != nil {
		return orClose(fd, err)
	}
	w, err := r.follow(fd, file.inode())
	if err != nil || w.watch < 0 {
		return orClose(fd, r.refuse(p, runsAutomatically))
	}
	if w.draft = (&draft{view: r.View, place: *p, refusal: journal.Withheld}); r.isGit() {
		w.draft.refusal = journal.WithheldFromGit
		if _, err := r.descriptor(seccomp.WatchedDescriptor); errors.Is(err, unix.EBADF) && r.kindAt(p, 0) == runlater.GitPointer {
			r.number = seccomp.WatchedDescriptor
		}
	}
	return fd, nil
}

// publishEarly puts a copy of a git pointer file in place before git's close returns, since git reads it back at once. The draft
// itself is published later, like any other.
func (r *request) publishEarly() {
	fd, err := r.descriptor(seccomp.WatchedDescriptor)
	file := place{dir: fd}
	if err != nil || file.look() != nil {
		return
	}
	if w := r.writers.byInode[file.inode()]; w != nil && w.draft != nil {
		if p, mode, content, ok := w.draft.read(r, w.handle); ok && r.kindAt(p, 0) == runlater.GitPointer && r.vet(p, journal.VetGitPointer, mode, content) == nil {
			_ = r.putCopy(p, mode, content)
		}
	}
}

// read returns the draft's place as it is now, and the mode and content that are to be put there.
func (d *draft) read(r *request, handle int) (_ *place, mode uint32, content []byte, ok bool) {
	file := place{dir: handle}
	if file.look() != nil || file.stat.Size > journal.MaxVetted {
		return nil, 0, nil, false
	}
	content = make([]byte, file.stat.Size)
	size, err := unix.Pread(handle, content, 0)
	p, gone := r.at(d.place.path)
	return p, file.stat.Mode, content, err == nil && gone == nil && size == len(content)
}

// publish gives the draft its name, if the keeper allows. It is the same file, so git finds it as it wrote it.
func (d *draft) publish(handle int) {
	r := &request{View: d.view}
	defer r.release()
	if d.hidden {
		r.endRewrite(d, handle)
		return
	}
	if p, mode, content, ok := d.read(r, handle); ok {
		if r.vetOr(d.refusal, p, questionFor(r.kindAt(p, 0)), mode, content) != nil {
			return
		}
		if r.replace(p, func(name string) error {
			return unix.Linkat(unix.AT_FDCWD, byNumber(handle), p.dir, name, unix.AT_SYMLINK_FOLLOW)
		}) == nil {
			return
		}
	}
	r.log.add(journal.Entry{Kind: d.refusal, Tree: d.place.tree, Path: d.place.below, Text: runsAutomatically})
}
