package tool

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"os"
)

// target is a file that a call named for a stream.
type target struct {
	// before is the place as it was when the command started. Its directory is closed.
	before *place
	// find looks the path up again, since the command may have changed any part of it.
	find func() (*place, error)
}

// spill gives the stream a file. If the call named a file that exists, that file stays as it is until the command has ended,
// because the command may be reading it.
func (s *stream) spill() (err error) {
	if s.file == nil && s.target != nil && s.target.before.stat == nil {
		_, _ = s.install() // settle tries again, and reports
	}
	if s.file != nil {
		return nil
	}
	if s.file, err = createCallFile(s.spool); err != nil {
		return err
	}
	s.path = s.spool
	_, err = s.file.Write(s.head)
	return err
}

// install moves the stream to the file that the call named, unless the command has written that file itself. Models often give
// both `> f` and out.
func (s *stream) install() (taken bool, err error) {
	if s.file != nil && s.path != s.spool {
		return false, nil
	}
	now, err := s.target.find()
	if err != nil {
		return false, err
	}
	defer now.close()
	if was, is := s.target.before.stat, now.stat; is != nil && (was == nil || was.Ino != is.Ino || was.Mtim != is.Mtim || was.Size != is.Size) {
		return true, nil
	}
	var content io.ReaderAt = bytes.NewReader(s.head)
	if s.file != nil {
		content = s.file
	}
	file, err := now.replace(content, s.size)
	if err != nil {
		return false, err
	}
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.spool)
	}
	s.file, s.path = file, now.path
	return false, nil
}

// settle puts the stream in its final file, and describes what it contains so far. If spare is true, a named file that exists is
// left alone.
func (s *stream) settle(held, spare bool) output {
	s.mu.Lock()
	defer s.mu.Unlock()
	out := output{held: held, spared: spare && s.target.before.stat != nil}
	if s.target != nil && !out.spared {
		out.taken, out.unsaved = s.install()
	}
	s.target, s.settled = nil, true
	if _, replaced := printable(s.head); held || replaced > 0 {
		out.unsaved = errors.Join(out.unsaved, s.spill())
	}
	out.facts = facts{Path: s.path, Bytes: s.size, SHA256: hex.EncodeToString(s.sum.Sum(nil))}
	out.lines = s.lines
	out.preview(s.head, s.tail)
	s.release()
	return out
}
