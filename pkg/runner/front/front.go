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

// Core is the binary that holds spore's subcommands.
const Core = "spore-core"

// Detached is the exit status of a command that has left its turn running.
const Detached = 3

// Become replaces this process with the core.
func Become(args []string) {
	core := corePath()
	failToRunCore(core, syscall.Exec(core, append([]string{os.Args[0]}, args...), os.Environ()))
}

// Stand runs the core as a child of this process, and exits when the core says so or dies. If this process has got a signal, it
// dies of that signal. The exception is a SIGTERM after which the core says Detached.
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
			afterCoreDeath(pid, heir, signalled)
		case kind == stdoutFrame:
			if err := stdout.write(body); err != nil {
				signalled.dieIfCame() // a terminal that has hung up takes no more output
				fail("the output is lost", err)
			}
		case kind == stderrFrame:
			_ = stderr.write(body)
		case kind == questionFrame:
			withdraw()
			withdraw = askAtTerminal(body, link)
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

// startCore starts the core. The link keeps whatever descriptor number it has, since /dev/fd/3 and above may be the command's
// arguments.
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
		failToRunCore(core, err)
	}
	_ = syscall.Close(ends[1])
	_ = syscall.SetNonblock(ends[0], true)
	return os.NewFile(uintptr(ends[0]), "link"), pid
}

// afterCoreDeath carries on after the core has died. If the core named an heir, which is the arguments of a command that takes over,
// afterCoreDeath executes that. Otherwise it ends as the core did.
func afterCoreDeath(pid int, heir string, signalled *interruption) {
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

func failToRunCore(core string, err error) {
	if errors.Is(err, syscall.ENOENT) {
		err = errors.New("it is missing; install all of spore's binaries in one directory")
	}
	fail("cannot run "+core, err)
}

func fail(what string, err error) {
	_, _ = os.Stderr.WriteString("spore: " + what + ": " + err.Error() + "\n")
	os.Exit(1)
}
