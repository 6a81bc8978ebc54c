package front

import (
	"context"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/filelock"
)

// AtTerminal reports whether this process is in the foreground of a terminal on stderr, where a person can answer.
func AtTerminal() bool {
	group, err := unix.IoctlGetUint32(2, unix.TIOCGPGRP)
	return err == nil && int(group) == syscall.Getpgrp()
}

// askAtTerminal asks a question at the terminal, and sends the typed line to the core. The front has to ask, since the core has left the
// shell's job.
func askAtTerminal(question string, link *os.File) (withdraw func()) {
	if question == "" {
		return func() {}
	}
	withdrawn := make(chan struct{})
	tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	go func() {
		var line string
		if err == nil && AtTerminal() {
			line = readAnswer(tty, question)
		}
		select {
		case <-withdrawn:
		default:
			_, _ = link.Write(appendFrame(nil, answerFrame, line))
		}
	}()
	return func() {
		close(withdrawn)
		_ = tty.SetDeadline(time.Now())
		go tty.Close() // Close blocks while another goroutine waits for the terminal's lock
	}
}

func readAnswer(tty *os.File, question string) string {
	// Commands that run side by side take turns, or one could be given the answer to another's question.
	// The lock is on a byte of /dev/tty that stands for this terminal.
	raw, err := tty.SyscallConn()
	if err != nil {
		return ""
	}
	_ = raw.Control(func(fd uintptr) {
		device, _ := unix.IoctlGetUint32(int(fd), unix.TIOCGDEV)
		_ = filelock.Byte(int64(device)).Wait(tty)
		_ = unix.IoctlSetInt(int(fd), unix.TCFLSH, unix.TCIFLUSH) // text that was typed before the question is not an answer
	})
	if _, err := tty.WriteString(question); err != nil {
		return ""
	}
	line := make([]byte, 4096)
	n, _ := tty.Read(line)
	return string(line[:n])
}

// Ask makes the front put a question to the person at its terminal. It fails if nobody is there, or ctx ends first.
func (l *Link) Ask(ctx context.Context, question string) (answer string, answered bool) {
	for len(l.answers) > 0 { // discard late answers to questions that were withdrawn
		<-l.answers
	}
	l.send(questionFrame, question)
	select {
	case answer = <-l.answers:
	case <-ctx.Done():
	}
	if !strings.HasSuffix(answer, "\n") {
		_, _ = l.Stderr().Write([]byte("\n"))
	}
	l.send(questionFrame, "")
	return strings.TrimSpace(answer), answer != ""
}
