package watch

import (
	"encoding/binary"
	"maps"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/protocol/journal"
)

// closePause is a short wait before closed files are noted. It saves a busy sandbox a wake-up for each file, since its next call
// notes them anyway.
const closePause = 2 * time.Millisecond

// writer is a file that the sandbox has open for writing. Its content at the time it is closed counts as the sandbox's change.
// Later changes do not.
type writer struct {
	inode  inode
	handle int
	watch  int
	opens  int
	paths  []string
	// unsure says that the sandbox may have closed the file, and someone else has it open.
	unsure bool
	// shared says that someone else is known to have had it open.
	shared bool
	draft  *draft
}

type writers struct {
	events  int
	byInode map[inode]*writer
	byWatch map[int]*writer
	// lingering are the files that were closed at least once, but still seemed to be open then.
	lingering map[*writer]bool
}

// follow watches for the closing of a descriptor that is about to be handed out.
func (v *View) follow(fd int, file inode) (*writer, error) {
	all := &v.writers
	if w := all.byInode[file]; w != nil {
		w.opens, w.unsure = w.opens+1, w.watch < 0 || w.shared
		return w, nil
	}
	if all.byInode == nil {
		all.byInode, all.byWatch, all.lingering = map[inode]*writer{}, map[int]*writer{}, map[*writer]bool{}
		var err error
		if all.events, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK); err == nil {
			go v.awaitCloses()
		}
	}
	handle, err := unix.Openat(v.descriptors, strconv.Itoa(fd), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err == unix.EACCES {
		handle, err = unix.Open(byNumber(fd), unix.O_PATH|unix.O_CLOEXEC, 0)
	}
	if err != nil {
		return nil, err
	}
	w := &writer{inode: file, handle: handle, opens: 1}
	if w.watch, err = unix.InotifyAddWatch(all.events, byNumber(fd), unix.IN_CLOSE_WRITE); err == nil {
		all.byWatch[w.watch] = w
	} else { // the user's editors have taken all the watches, or the file cannot be read
		w.watch, w.unsure, all.lingering[w] = -1, true, true
	}
	all.byInode[file] = w
	return w, nil
}

// attach notes that a path names a file that may be open for writing.
func (s *Supervisor) attach(path string, w *writer) {
	if t := s.known[path]; t != nil && w != nil {
		if t.writer = w; !slices.Contains(w.paths, path) {
			w.paths = append(w.paths, path)
		}
	}
}

func (s *Supervisor) awaitCloses() {
	for {
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(s.writers.events), Events: unix.POLLIN}}, -1)
		s.mutex.Lock()
		s.locked(s.noteCloses)
		s.flushSoon()
		s.mutex.Unlock()
		time.Sleep(closePause)
	}
}

// noteCloses records the files that have been closed since it last looked.
func (s *Supervisor) noteCloses() {
	all := &s.writers
	var ended []*writer
	for w := range all.lingering {
		if w.open() == no {
			ended = append(ended, w)
		}
	}
	var events [64 * unix.SizeofInotifyEvent]byte
	for size := len(events); size == len(events) && all.byInode != nil; {
		size, _ = unix.Read(all.events, events[:])
		for event := range slices.Chunk(events[:max(size, 0)], unix.SizeofInotifyEvent) {
			if w := all.byWatch[int(int32(binary.NativeEndian.Uint32(event)))]; w != nil {
				s.closedOnce(w)
			}
		}
	}
	// These come after the events, which may show that someone else closed them.
	for _, w := range ended {
		if all.lingering[w] {
			s.closed(w)
		}
	}
}

type verdict int

const (
	unknown verdict = iota
	yes
	no
)

// open reports whether anyone has the file open for writing. It finds out by asking for a read lease, which the kernel refuses in
// that case.
func (w *writer) open() verdict {
	switch _, err := unix.FcntlInt(uintptr(w.handle), unix.F_SETLEASE, unix.F_RDLCK); err {
	case nil:
		return no // closing the handle ends the lease
	case unix.EAGAIN:
		return yes
	}
	return unknown
}

// closedOnce handles a close event. inotify reports anyone's close, the user's too, and reports two in a row as one.
func (s *Supervisor) closedOnce(w *writer) {
	if w.opens == 0 {
		s.noteShared(w)
	}
	w.opens = max(w.opens-1, 0)
	if w.draft != nil {
		s.closed(w)
		return
	}
	if open := w.open(); open == no || open == unknown && w.opens == 0 {
		s.closed(w)
		return
	}
	if s.writers.lingering[w] = true; w.opens == 0 {
		sure := !w.unsure
		w.unsure = true
		s.noteWritten(w, sure, false)
	}
}

// noteShared records that someone else had a file open, since it has been closed more often than the sandbox opened it. A file
// that is merely still open after the sandbox's last close proves nothing at first. The kernel reports a close before that close
// has finished.
func (s *Supervisor) noteShared(w *writer) {
	if w.shared {
		return
	}
	w.shared, w.unsure = true, true
	for _, path := range w.paths {
		if t := s.known[path]; t != nil && t.writer == w {
			t.own = false
			s.log.add(journal.Entry{Kind: journal.Shared, Tree: t.tree, Path: t.below})
		}
	}
}

func (s *Supervisor) closed(w *writer) {
	all := &s.writers
	delete(all.byInode, w.inode)
	delete(all.byWatch, w.watch)
	delete(all.lingering, w)
	_, _ = unix.InotifyRmWatch(all.events, uint32(w.watch))
	if w.draft != nil {
		w.draft.publish(w.handle)
		_ = unix.Close(w.handle)
	} else {
		s.noteWritten(w, !w.unsure, true)
	}
}

func (s *Supervisor) noteWritten(w *writer, sure, last bool) {
	var stat unix.Stat_t
	err := unix.Fstat(w.handle, &stat)
	if last {
		_ = unix.Close(w.handle) // at once, since its lease blocks anyone who opens the file
	}
	if err != nil {
		return
	}
	for _, path := range w.paths {
		t := s.known[path]
		if t == nil || t.writer != w {
			continue
		}
		if last {
			t.writer = nil
		}
		entry := journal.Entry{Kind: journal.Left, Tree: t.tree, Path: t.below}.Describe(&stat)
		if !sure && entry.State == t.state {
			continue
		} else if !sure {
			entry.Kind = journal.Unsure
		}
		s.left(path, entry, sure)
	}
}

// noteOpenFiles records the current state of the files that are still open.
func (s *Supervisor) noteOpenFiles() {
	for _, w := range slices.Collect(maps.Values(s.writers.byInode)) {
		if w.opens == 0 {
			s.noteShared(w)
		}
		s.noteWritten(w, !w.unsure, false)
	}
}
