package front

import (
	"bufio"
	"context"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Link is the core's end of the connection to its front. Its methods are for one goroutine.
type Link struct {
	// Args are the front's arguments.
	Args []string

	socket *os.File
	title  []byte
	unsent []byte
	// named is true once the front has been sent an heir.
	named bool
	// answers is closed when the front has gone.
	answers chan string

	mu        sync.Mutex
	caught    []syscall.Signal
	interrupt context.CancelFunc
	outlives  bool
}

// Behind returns the link to this process's front, or nil if it has none.
// The process starts with the front's streams and session, and ends with it.
func Behind() *Link {
	if len(os.Args) != 4 || os.Args[1] != behindArg {
		return nil
	}
	fd, err := strconv.Atoi(os.Args[2])
	if err != nil || syscall.SetNonblock(fd, true) != nil {
		return nil
	}
	syscall.CloseOnExec(fd)
	restoreDefault(syscall.SIGQUIT) // a terminal sends it to both processes
	// The kernel lays the arguments end to end, and shows whatever is there now.
	title := unsafe.Slice(unsafe.StringData(os.Args[1]), len(strings.Join(os.Args[1:], " ")))
	l := &Link{socket: os.NewFile(uintptr(fd), "link"), title: title, answers: make(chan string, 8)}
	frames := bufio.NewReader(l.socket)
	_, args, err := readFrame(frames)
	if err != nil {
		os.Exit(1)
	}
	l.Args, os.Args = strings.Split(args, "\x00"), os.Args[:1]
	go l.listen(frames)
	return l
}

// listen handles the signals and answers that the front sends. It treats the front's death as a SIGPIPE.
func (l *Link) listen(frames *bufio.Reader) {
	for kind, body, err := readFrame(frames); err == nil; kind, body, err = readFrame(frames) {
		if kind == answerFrame {
			l.answers <- body
		} else {
			l.obey(syscall.Signal(body[0]))
		}
	}
	close(l.answers)
	l.obey(syscall.SIGPIPE)
}

func (l *Link) obey(cause syscall.Signal) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if slices.Contains(l.caught, cause) {
		l.interrupt()
		return
	}
	if !l.outlives {
		os.Exit(128 + int(cause)) //nolint:gocritic // holding the lock keeps Outlive from starting a turn meanwhile
	}
	_, _ = l.socket.Write(appendFrame(nil, exitFrame, string([]byte{128 + byte(cause)})))
}

// Detach leaves the shell's session, so that signals come only by way of the front. The context ends at the first of the given
// signals. SIGPIPE stands for the front's death. Any other signal ends the command. A later call replaces the list.
func (l *Link) Detach(signals ...syscall.Signal) (interrupted context.Context) {
	l.mu.Lock()
	defer l.mu.Unlock()
	interrupted, l.interrupt = context.WithCancel(context.Background())
	l.caught = signals
	_, _ = syscall.Setsid()
	return interrupted
}

// Outlive gives up the front's streams and directory. It must be called after Detach. From here on the process does not end with
// its front. Its stderr is the file diagnostics, and ps shows the title in place of its arguments.
func (l *Link) Outlive(diagnostics *os.File, title ...string) error {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	for fd, file := range []*os.File{null, null, diagnostics} {
		if err := unix.Dup3(int(file.Fd()), fd, 0); err != nil {
			return os.NewSyscallError("dup3", err)
		}
	}
	clear(l.title[copy(l.title[:len(l.title)-1], strings.Join(title, "\x00")):])
	l.mu.Lock()
	defer l.mu.Unlock()
	l.outlives = true
	return os.Chdir("/")
}

// Stdout writes to the front's stdout. What is written waits for the next Flush.
func (l *Link) Stdout() io.Writer { return stream{l, stdoutFrame} }

// Stderr writes to the front's stderr. What is written waits for the next Flush.
func (l *Link) Stderr() io.Writer { return stream{l, stderrFrame} }

type stream struct {
	link *Link
	kind byte
}

func (s stream) Write(text []byte) (int, error) {
	s.link.unsent = appendFrame(s.link.unsent, s.kind, string(text))
	return len(text), nil
}

// Flush sends what was written. It also sends the heir: the arguments of a command that continues from this point if this process
// is killed.
func (l *Link) Flush(heir func() []string) {
	if len(l.unsent) > 0 || !l.named {
		l.named = true
		l.send(heirFrame, strings.Join(heir(), "\x00"))
	}
}

// Exit ends the front with a status. Unless Outlive was called, this process exits first. So whatever it inherited from the shell,
// such as the lock of a flock, is free when the command returns.
func (l *Link) Exit(status int) {
	if !l.outlives {
		l.send(heirFrame, "")
		os.Exit(status)
	}
	l.send(exitFrame, string([]byte{byte(status)}))
}

func (l *Link) send(kind byte, body string) {
	_, _ = l.socket.Write(appendFrame(l.unsent, kind, body)) // listen deals with a front that has gone
	l.unsent = nil
}
