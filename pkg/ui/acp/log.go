package acp

import (
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/spore/spore/pkg/ui/logs"
)

// logger drops lines rather than wait, since an editor may stop reading stderr and leave it open.
type logger struct {
	lines   chan string
	written chan struct{}
	slog    *slog.Logger
}

func newLogger(to io.Writer, verbose bool) *logger {
	l := &logger{lines: make(chan string, 1024), written: make(chan struct{})}
	level := slog.LevelInfo
	if verbose {
		level = slog.LevelDebug
	}
	l.slog = logs.New("spore-acp", l, level)
	go func() {
		defer close(l.written)
		for line := <-l.lines; line != ""; line = <-l.lines {
			fmt.Fprint(to, line)
		}
	}()
	return l
}

func (l *logger) say(format string, args ...any) {
	l.slog.Info(fmt.Sprintf(format, args...))
}

func (l *logger) debug(format string, args ...any) {
	l.slog.Debug(fmt.Sprintf(format, args...))
}

func (l *logger) Write(line []byte) (int, error) {
	l.put(string(line))
	return len(line), nil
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
