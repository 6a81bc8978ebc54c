package scrub

import (
	"bytes"
	"errors"
	"io"
	"os"
)

// secretSource is what a Stream hides: a Set or Needles.
type secretSource interface {
	// search reports each span to hide. Spans may overlap.
	search(text []byte, found func(from, to int))
	// unfinished is the length of the longest end of text that is the start of a secret.
	unfinished(text []byte) int
}

// Stream scrubs text that comes in pieces. It holds back only an end that may be the start of a secret.
type Stream struct {
	secretSource secretSource
	// behind is how much released text is searched again, so that the rest of a partly released secret is still recognised.
	behind int
	// raw is the end of the stream as it came, and clean is the same bytes after masking. The first sent bytes have been
	// released.
	raw, clean []byte
	sent       int
	found      bool
}

// Next takes the next piece, and returns the text that is safe to release. The result is valid until the next call. With last,
// it releases everything.
func (s *Stream) Next(piece []byte, last bool) []byte {
	drop := max(0, s.sent-s.behind)
	s.raw = append(append(s.raw[:0], s.raw[drop:]...), piece...)
	s.clean = append(append(s.clean[:0], s.clean[drop:]...), piece...)
	s.secretSource.search(s.raw, func(from, to int) {
		Hide(s.clean[from:to])
		s.found = true
	})
	start := s.sent - drop
	if s.sent = len(s.raw); !last {
		s.sent = max(start, s.sent-s.secretSource.unfinished(s.raw))
	}
	return s.clean[start:s.sent]
}

// Found reports whether anything has been hidden.
func (s *Stream) Found() bool { return s.found }

// Writer writes through a Stream.
type Writer struct {
	stream Stream
	to     io.Writer
}

// Writer returns a Writer that masks the secrets and writes to another writer. The caller must call Flush.
func (s *Set) Writer(to io.Writer) *Writer {
	return &Writer{stream: Stream{secretSource: s, behind: 4 * shortestPart}, to: to}
}

func (w *Writer) Write(data []byte) (int, error) {
	_, err := w.to.Write(w.stream.Next(data, false))
	return len(data), err
}

// Flush writes what was held back.
func (w *Writer) Flush() (err error) {
	if rest := w.stream.Next(nil, true); len(rest) > 0 {
		_, err = w.to.Write(rest)
	}
	return err
}

// Reader reads from source with the needles masked.
func (n Needles) Reader(source io.Reader) io.Reader {
	return &reader{stream: n.Stream(), source: source}
}

type reader struct {
	stream *Stream
	source io.Reader
	ready  []byte
	err    error
}

func (r *reader) Read(buffer []byte) (int, error) {
	for len(r.ready) == 0 && len(buffer) > 0 {
		if r.err != nil {
			return 0, r.err
		}
		var n int
		n, r.err = r.source.Read(buffer)
		r.ready = r.stream.Next(buffer[:n], errors.Is(r.err, io.EOF)) // if the stream breaks, a partial needle is never released
	}
	n := copy(buffer, r.ready)
	r.ready = r.ready[n:]
	return n, nil
}

func (s *Set) search(text []byte, found func(from, to int)) { find(s, text, found) }

func (s *Set) unfinished(text []byte) int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.values.unfinished(text[bytes.LastIndexByte(text, '\n')+1:])
}

// File scrubs a file in place. Another process may be appending to it.
func (s *Set) File(file *os.File) error {
	const overlap = 64 << 10 // more than any secret
	info, err := file.Stat()
	if err != nil {
		return err
	}
	block := make([]byte, min(info.Size(), 16*overlap))
	for at := int64(0); at < info.Size(); at += 15 * overlap {
		n, err := file.ReadAt(block, at)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if !s.Bytes(block[:n]) {
			continue
		}
		if _, err := file.WriteAt(block[:n], at); err != nil {
			return err
		}
	}
	return nil
}
