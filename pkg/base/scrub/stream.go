package scrub

import (
	"bytes"
	"errors"
	"io"
	"os"
)

// Writer scrubs a stream that comes in pieces. It holds back only an end that may be the start of a secret.
type Writer struct {
	set *Set
	to  io.Writer
	// raw is the end of the stream as it came, and clean the same scrubbed. The first sent bytes have been passed on.
	raw, clean []byte
	sent       int
}

// Writer returns one that writes to another. Flush is due.
func (s *Set) Writer(to io.Writer) *Writer { return &Writer{set: s, to: to} }

func (w *Writer) Write(data []byte) (int, error) {
	w.raw, w.clean = append(w.raw, data...), append(w.clean, data...)
	find(w.set, w.raw, func(from, to int) { hide(w.clean[from:to]) })
	release := max(w.sent, len(w.raw)-w.set.unfinished(w.raw))
	_, err := w.to.Write(w.clean[w.sent:release])
	// Some of what was sent stays, so that the rest of a part is still known for one.
	drop := max(0, release-4*shortestPart)
	w.raw, w.clean, w.sent = append(w.raw[:0], w.raw[drop:]...), append(w.clean[:0], w.clean[drop:]...), release-drop
	return len(data), err
}

// Flush writes what was held back.
func (w *Writer) Flush() error {
	rest := w.clean[w.sent:]
	if w.sent = len(w.clean); len(rest) == 0 {
		return nil
	}
	_, err := w.to.Write(rest)
	return err
}

// unfinished is the length of the longest end of text that is the start of a secret.
func (s *Set) unfinished(text []byte) (longest int) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	line := text[bytes.LastIndexByte(text, '\n')+1:]
	for _, value := range s.values {
		for length := min(len(line), len(value)-1); length > longest; length-- {
			if end := line[len(line)-length:]; end[0] == value[0] && string(end) == value[:length] {
				longest = length
			}
		}
	}
	return longest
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
