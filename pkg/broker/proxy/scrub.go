package proxy

import (
	"bytes"
	"errors"
	"io"
)

// needles are byte strings that must not reach the sandbox. Each is overwritten with as many asterisks,
// so that lengths and offsets stay true.
type needles [][]byte

func (n needles) scrubString(text string) string {
	if len(n) == 0 {
		return text
	}
	s := scrubber{needles: n}
	return string(s.next([]byte(text), true))
}

// scrubber hides needles in a stream that comes in pieces.
type scrubber struct {
	needles needles
	held    []byte // as it came: an end that may be the start of a needle
	hidden  int    // how much of held lies within a needle that began before it
	out     []byte
	found   bool
}

// next returns what can be released, which is valid until it is called again.
// It holds back only what might become a needle, so a streamed line is never delayed.
func (s *scrubber) next(piece []byte, last bool) []byte {
	s.held = append(s.held, piece...)
	s.out = append(s.out[:0], s.held...)
	release := len(s.held)
	for _, needle := range s.needles {
		for at := max(0, len(s.held)-len(needle)+1); at < release && !last; at++ {
			if bytes.HasPrefix(needle, s.held[at:]) {
				release = at
			}
		}
	}
	hidden := s.hidden
	hide(s.out[:s.hidden])
	for _, needle := range s.needles {
		for from := 0; ; from++ {
			at := bytes.Index(s.held[from:], needle)
			if from += at; at < 0 || from >= release {
				break
			}
			hide(s.out[from : from+len(needle)])
			hidden, s.found = max(hidden, from+len(needle)), true
		}
	}
	s.held, s.hidden = s.held[:copy(s.held, s.held[release:])], max(0, hidden-release)
	return s.out[:release]
}

func hide(text []byte) {
	for i := range text {
		text[i] = '*'
	}
}

// scrubbed reads through a scrubber.
type scrubbed struct {
	scrubber
	source io.Reader
	ready  []byte
	err    error
}

func (s *scrubbed) Read(buffer []byte) (int, error) {
	for len(s.ready) == 0 && len(buffer) > 0 {
		if s.err != nil {
			return 0, s.err
		}
		var n int
		n, s.err = s.source.Read(buffer)
		s.ready = s.next(buffer[:n], errors.Is(s.err, io.EOF)) // a broken stream keeps its half of a needle
	}
	n := copy(buffer, s.ready)
	s.ready = s.ready[n:]
	return n, nil
}
