package watch

import (
	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/protocol/journal"
)

// draft stands in for a file that the host would run, whose content is not known when it is opened. It has no name
// until it has been closed and vetted, so nothing that is not vetted ever stands on the host.
type draft struct {
	view    *View
	place   place
	refusal journal.Kind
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
		return 0, r.refuse(p, runsUnasked)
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
		return orClose(fd, r.refuse(p, runsUnasked))
	}
	if w.draft = (&draft{r.View, *p, journal.Withheld}); r.isGit() {
		w.draft.refusal = journal.WithheldFromGit
	}
	return fd, nil
}

// publish gives the draft its name, if the keeper allows. It is the same file, so git finds it as it wrote it.
func (d *draft) publish(handle int) {
	r := &request{View: d.view}
	defer r.release()
	file, content := place{dir: handle}, make([]byte, journal.MaxVetted+1)
	size, err := unix.Pread(handle, content, 0)
	p, gone := r.at(d.place.path)
	if err == nil && gone == nil && file.look() == nil && int64(size) == file.stat.Size && size <= journal.MaxVetted {
		if r.vetOr(d.refusal, p, questionFor(r.kindAt(p, 0)), file.stat.Mode, content[:size]) != nil {
			return
		}
		if r.replace(p, func(name string) error {
			return unix.Linkat(unix.AT_FDCWD, byNumber(handle), p.dir, name, unix.AT_SYMLINK_FOLLOW)
		}) == nil {
			return
		}
	}
	r.log.add(journal.Entry{Kind: d.refusal, Tree: d.place.tree, Path: d.place.below, Text: runsUnasked})
}
