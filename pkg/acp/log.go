package acp

import (
	"fmt"
	"io"
	"time"

	"github.com/spore/spore/pkg/plain"
)

// logger drops lines rather than wait, since an editor may stop reading stderr and leave it open.
type logger struct {
	lines   chan string
	written chan struct{}
	verbose bool
}

func newLogger(to io.Writer, verbose bool) *logger {
	l := &logger{lines: make(chan string, 1024), written: make(chan struct{}), verbose: verbose}
	go func() {
		defer close(l.written)
		for line := <-l.lines; line != ""; line = <-l.lines {
			fmt.Fprintln(to, line)
		}
	}()
	return l
}

func (l *logger) say(format string, args ...any) {
	l.put("spore-acp: " + plain.Line(fmt.Sprintf(format, args...), 1000))
}

func (l *logger) debug(format string, args ...any) {
	if l.verbose {
		l.say(format, args...)
	}
}

func (l *logger) put(line string) {
	select {
	case l.lines <- line:
	default:
	}
}

func (l *logger) close() {
	l.put("")
	select {
	case <-l.written:
	case <-time.After(200 * time.Millisecond):
	}
}
