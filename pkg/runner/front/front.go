// Package front lets a command leave its shell and run on, as a daemon does by forking, which Go cannot.
//
// The shell's child is a small process, the front. It starts spore-core behind it, passes signals
// in and output out, and exits when told to. So one large process can send a message, show the turn and
// be its runner, and still outlive Ctrl-C. This file is the front's side, and link.go the core's.
//
// Every call of spore starts this code, so it imports next to nothing.
package front

import (
	"bufio"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/spore/spore/pkg/base/timerslack"
)

// Core is the binary that holds spore's verbs.
const Core = "spore-core"

// Detached is the exit status of a command that has left its turn running.
const Detached = 3

// Become replaces this process with the core.
func Become(args []string) {
	core := corePath()
	lackCore(core, syscall.Exec(core, append([]string{os.Args[0]}, args...), os.Environ()))
}

// Stand runs the core behind this process, and ends as the core says or does.
// Once it has been signalled it dies of that signal, unless the core says Detached after a SIGTERM.
func Stand(args []string) {
	restoreDefault(syscall.SIGQUIT)
	link, pid := startCore()
	_, _ = link.Write(appendFrame(nil, argsFrame, strings.Join(args, "\x00"))) // a failure shows as the core's death
	signalled := relaySignal(link)
	stdout := outlet{file: os.Stdout, fd: 1, overdue: signalled.overdue}
	stderr := outlet{file: os.Stderr, fd: 2, overdue: signalled.overdue}

	var heir string
	withdraw := func() {}
	for frames := bufio.NewReader(link); ; {
		kind, body, err := readFrame(frames)
		switch {
		case err != nil:
			succeed(pid, heir, signalled)
		case kind == stdoutFrame:
			if err := stdout.write(body); err != nil {
				signalled.dieIfCame() // a terminal that has hung up takes no more
				fail("the output is lost", err)
			}
		case kind == stderrFrame:
			_ = stderr.write(body)
		case kind == questionFrame:
			withdraw()
			withdraw = pose(body, link)
		case kind == heirFrame:
			heir = body
		case kind == exitFrame:
			exit(int(body[0]), signalled)
		}
	}
}

func corePath() string {
	self, _ := os.Executable()
	return filepath.Join(filepath.Dir(self), Core)
}

// startCore leaves the link at whatever number it has, since /dev/fd/3 and on may be arguments.
func startCore() (link *os.File, pid int) {
	core := corePath()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(ends[0])
		argv := []string{os.Args[0], behindArg, strconv.Itoa(ends[1]), strings.Repeat(" ", titleRoom)}
		err = timerslack.Loosely(func() (err error) {
			pid, err = syscall.ForkExec(core, argv, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}})
			return err
		})
	}
	if err != nil {
		lackCore(core, err)
	}
	_ = syscall.Close(ends[1])
	_ = syscall.SetNonblock(ends[0], true)
	return os.NewFile(uintptr(ends[0]), "link"), pid
}

// succeed carries on for a core that has gone: with its heir if it named one, and else by ending as it did.
func succeed(pid int, heir string, signalled *interruption) {
	var status syscall.WaitStatus
	for err := error(syscall.EINTR); err == syscall.EINTR; { //nolint:errorlint // it is an Errno
		_, err = syscall.Wait4(pid, &status, 0, nil)
	}
	if heir == "" && !status.Signaled() {
		exit(status.ExitStatus(), signalled)
	}
	signalled.dieIfCame()
	if heir == "" {
		DieOf(status.Signal())
	}
	self, _ := os.Executable()
	fail("cannot run "+self, syscall.Exec(self, append([]string{os.Args[0]}, strings.Split(heir, "\x00")...), os.Environ()))
}

func exit(status int, signalled *interruption) {
	select {
	case <-signalled.came:
		// Only a death by SIGINT makes a shell leave its loop at Ctrl-C.
		if status != Detached || signalled.cause == syscall.SIGINT {
			DieOf(signalled.cause)
		}
	default:
	}
	os.Exit(status)
}

func lackCore(core string, err error) {
	if errors.Is(err, syscall.ENOENT) {
		err = errors.New("it is missing; install all of spore's binaries in one directory")
	}
	fail("cannot run "+core, err)
}

func fail(what string, err error) {
	_, _ = os.Stderr.WriteString("spore: " + what + ": " + err.Error() + "\n")
	os.Exit(1)
}
