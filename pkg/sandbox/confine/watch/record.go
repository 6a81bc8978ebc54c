package watch

import (
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/protocol/journal"
	"github.com/spore/spore/pkg/sandbox/runlater"
)

const (
	// flushDelay is how long the entry for the end of a change waits, so that it can be written together with the next entry.
	flushDelay = 5 * time.Millisecond
	// A file that replaced one of the user's is saved at once, so that undo can merge if the user edits it next. A file that is
	// larger than maxSaved, or written more than maxSaves times, is saved only at the end of the tool call.
	maxSaved, maxSaves = 1 << 20, 8
	// Git's refs, logs and index are saved at once too, since any git command of the user's may rewrite them. Their limits are
	// higher, since git has just read them itself.
	maxSavedOfGit, maxSavesOfGit = 16 << 20, 64
)

// log is the journal's writing end.
type log struct {
	file    *os.File
	pending []byte
	due     bool
}

func (l *log) add(entry journal.Entry) { l.pending = entry.Append(l.pending) }

func (l *log) flush() error {
	if len(l.pending) == 0 {
		return nil
	}
	written, err := l.file.Write(l.pending)
	l.pending = l.pending[:copy(l.pending, l.pending[written:])]
	return err
}

func (s *Supervisor) flushSoon() {
	if len(s.log.pending) == 0 || s.log.due {
		return
	}
	s.log.due = true
	time.AfterFunc(flushDelay, func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.log.due = false
		_ = s.log.flush() // after a failure, the next change fails in the same way and is refused
	})
}

// touched is what the sandbox last left at a path.
type touched struct {
	tree  int
	below string
	state change.State
	// own is true if the sandbox wrote that content. replaced is true if a file of the user's was there earlier.
	own, replaced bool
	saves         int
	writer        *writer
}

func entryAt(kind journal.Kind, p *place) journal.Entry {
	entry := journal.Entry{Kind: kind, Tree: p.tree, Path: p.below}
	if !p.exists() || p.is(unix.S_IFSOCK) { // a socket is made by a call that is not watched, and holds nothing
		return entry
	}
	if p.is(unix.S_IFLNK) {
		entry.Text, _ = p.target()
	}
	return entry.Describe(&p.stat)
}

// ask puts a question to the keeper. If the keeper has gone, the answer is no.
func (s *Supervisor) ask(question journal.Entry) journal.Entry {
	_, err := s.keeper.Write(question.Append(nil))
	if err == nil {
		var answer journal.Entry
		if answer, _, err = journal.Read(s.answers); err == nil {
			return answer
		}
	}
	return journal.Entry{Kind: journal.Refused, Text: "the process that saves copies of the user's files for undo has ended"}
}

// refuse puts on record why a call fails, for the model and the user.
func (s *Supervisor) refuse(p *place, why string) error {
	s.log.add(journal.Entry{Kind: journal.Refused, Tree: p.tree, Path: p.below, Text: why})
	return unix.EPERM
}

// intact is the fate of content that a call does not destroy. The other fates are journal.KeepUnlinked and
// journal.KeepOverwritten, which ask the keeper to save it.
const intact journal.Kind = 0

// isOwn reports whether the file at a place holds only what the sandbox wrote.
func (s *Supervisor) isOwn(p *place) bool {
	t := s.known[p.path]
	if t == nil || !t.own || !p.is(unix.S_IFREG) || t.state.Inode != p.stat.Ino {
		return false
	}
	return t.writer != nil && !t.writer.unsure || t.state.Same(entryAt(0, p).State)
}

// found records what is at a place that is about to change. If the content is about to be destroyed, it has the keeper save a
// copy.
func (s *Supervisor) found(p *place, fate journal.Kind) error {
	if s.isOwn(p) {
		s.log.add(journal.Entry{Kind: journal.Resumed, Tree: p.tree, Path: p.below})
		return nil
	}
	entry := entryAt(journal.Found, p)
	for tries := 0; fate != intact && p.is(unix.S_IFREG); tries++ {
		question := entryAt(fate, p)
		if s.kindAt(p, 0) != runlater.Inert {
			question.Text = journal.RunsLater
		}
		answer := s.ask(question)
		// The user may have saved the file meanwhile.
		if err := p.look(); err != nil {
			return err
		}
		kept := entry.State
		entry = entryAt(journal.Found, p)
		if entry.State != kept && tries < 3 {
			continue
		}
		if answer.Kind != journal.Granted {
			return s.refuse(p, answer.Text)
		}
		entry.State = answer.State
		break
	}
	earlier := s.known[p.path]
	s.known[p.path] = &touched{tree: p.tree, below: p.below, replaced: fate != intact && p.is(unix.S_IFREG) || earlier != nil && earlier.replaced}
	s.log.add(entry)
	return nil
}

// left records what a change has left at a place. found must have been called for the place.
func (s *Supervisor) left(path string, entry journal.Entry, own bool) {
	t := s.known[path]
	if t == nil {
		return
	}
	changed := t.state != entry.State
	if t.state, t.own = entry.State, own; !entry.State.Exists() && !t.replaced {
		delete(s.known, path)
	}
	if t.writer != nil && t.writer.inode.number != entry.State.Inode {
		t.writer = nil
	}
	if own && changed && entry.State.IsFile() && t.worthSaving(path) {
		t.saves++
		question := entry
		question.Kind = journal.Save
		if answer := s.ask(question); answer.Kind == journal.Granted {
			entry.State = answer.State
		}
	}
	if s.log.add(entry); t.writer != nil && !t.writer.unsure {
		s.log.add(journal.Entry{Kind: journal.Resumed, Tree: t.tree, Path: t.below})
	}
}

func (t *touched) worthSaving(path string) bool {
	if _, inGit, found := strings.Cut(path, ".git/"); found {
		return t.state.Size <= maxSavedOfGit && t.saves < maxSavesOfGit &&
			!strings.Contains(inGit, "objects/") && !strings.HasSuffix(inGit, ".lock") && !strings.HasSuffix(inGit, ".sample")
	}
	return t.replaced && t.state.Size <= maxSaved && t.saves < maxSaves
}

// change makes a change to one place, and writes the journal entries before and after it. own is true if the sandbox wrote the
// content that is left there.
func (s *Supervisor) change(p *place, fate journal.Kind, own bool, act func() error) error {
	if !p.watched() {
		return act()
	}
	before, wasOwn := *p, s.isOwn(p)
	if err := s.found(p, fate); err != nil {
		return err
	}
	var err error
	if !wasOwn {
		before, err = *p, s.log.flush()
	}
	if err == nil {
		err = act()
	}
	if err != nil || p.stat == before.stat && p.look() != nil { // act may have updated p.stat itself
		*p, own = before, wasOwn
	}
	s.left(p.path, entryAt(journal.Left, p), own)
	return err
}
