package tool

import (
	"bytes"
	"strings"
	"sync"
	"time"

	"github.com/spore/spore/pkg/protocol"
)

// The wait between two pieces of output grows with a command's age. A command that ends within the first wait sends none.
const (
	shortestWait = 250 * time.Millisecond
	longestWait  = 2 * time.Second
	waitsPerAge  = 30
)

// liveOutput passes on what a running command prints, for people to watch. It sends only whole lines, since the runner could not
// recognise and mask half of a secret.
type liveOutput struct {
	send    func(protocol.ToolOutput)
	started time.Time

	mu      sync.Mutex
	waiting protocol.ToolOutput
	timer   *time.Timer
	closed  bool
}

// openLine is a line of one stream that has not ended. One that is too long is dropped whole.
type openLine struct {
	text    []byte
	tooLong bool
}

// add takes the next bytes of a stream. A nil liveOutput drops them.
func (l *liveOutput) add(open *openLine, data []byte) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return
	}
	if end := bytes.LastIndexAny(data, "\r\n") + 1; end > 0 {
		lines := data[:end]
		if open.tooLong {
			lines, l.waiting.Skipped = lines[bytes.IndexAny(lines, "\r\n")+1:], true
		}
		l.keep(open.text, lines)
		*open, data = openLine{text: open.text[:0]}, data[end:]
	}
	if open.tooLong = open.tooLong || len(open.text)+len(data) > protocol.MaxToolOutput; open.tooLong {
		open.text = nil
	} else {
		open.text = append(open.text, data...)
	}
	if l.timer == nil && l.waiting.Text != "" {
		l.timer = time.AfterFunc(min(max(time.Since(l.started)/waitsPerAge, shortestWait), longestWait), l.flush)
	}
}

// keep holds the latest lines that fit.
func (l *liveOutput) keep(begun, lines []byte) {
	text := l.waiting.Text + string(begun) + string(lines[max(len(lines)-protocol.MaxToolOutput-1, 0):])
	if len(text) > protocol.MaxToolOutput {
		text = text[len(text)-protocol.MaxToolOutput-1:]
		text, l.waiting.Skipped = text[strings.IndexAny(text, "\r\n")+1:], true
	}
	l.waiting.Text = text
}

func (l *liveOutput) flush() {
	l.mu.Lock()
	piece, closed := l.waiting, l.closed
	l.waiting, l.timer = protocol.ToolOutput{No: piece.No}, nil
	l.mu.Unlock()
	if !closed && piece.Text != "" {
		l.send(piece)
	}
}

// close drops the output that has not been sent, since the call's result follows.
func (l *liveOutput) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed = true; l.timer != nil {
		l.timer.Stop()
	}
}
