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
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spore/spore/pkg/slack"
)

// Core is the binary that holds spore's verbs.
const Core = "spore-core"

// Become replaces this process with the core.
func Become(args []string) {
	core := corePath()
	lackCore(core, syscall.Exec(core, append([]string{os.Args[0]}, args...), os.Environ()))
}

// Stand runs the core behind this process, and ends as the core says or does.
func Stand(args []string) {
	link, pid := startCore()
	_, _ = link.Write(appendFrame(nil, argsFrame, strings.Join(args, "\x00"))) // a failure shows as the core's death
	relaySignal(link)

	var heir string
	for frames := bufio.NewReader(link); ; {
		kind, body, err := readFrame(frames)
		switch {
		case err != nil:
			succeed(pid, heir)
		case kind == stdoutFrame:
			if _, err := os.Stdout.WriteString(body); err != nil {
				fail("the output is lost", err)
			}
		case kind == stderrFrame:
			_, _ = os.Stderr.WriteString(body)
		case kind == heirFrame:
			heir = body
		case kind == exitFrame:
			os.Exit(int(body[0]))
		case kind == signalFrame:
			DieOf(syscall.Signal(body[0]))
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
		err = slack.Loosely(func() (err error) {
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

// relaySignal passes on one signal. A second is not caught.
func relaySignal(link *os.File) {
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(caught, syscall.SIGHUP)
	}
	go func() {
		first := (<-caught).(syscall.Signal)
		_, _ = link.Write(appendFrame(nil, signalFrame, string([]byte{byte(first)})))
		signal.Stop(caught) // only now, since timeout and a closing terminal send two at once
	}()
}

// succeed carries on for a core that has gone: as its heir if it named one, and else by ending as it did.
func succeed(pid int, heir string) {
	var status syscall.WaitStatus
	for err := error(syscall.EINTR); err == syscall.EINTR; { //nolint:errorlint // it is an Errno
		_, err = syscall.Wait4(pid, &status, 0, nil)
	}
	switch {
	case heir != "":
		Become(strings.Split(heir, "\x00"))
	case status.Signaled():
		DieOf(status.Signal())
	}
	os.Exit(status.ExitStatus())
}

// DieOf ends this process by a signal, which makes a shell leave its loop as an exit status would not.
func DieOf(cause syscall.Signal) {
	if cause == syscall.SIGINT || cause == syscall.SIGTERM || cause == syscall.SIGHUP { // for others Go might print its stacks
		signal.Reset(cause)
		_ = syscall.Kill(os.Getpid(), cause)
		time.Sleep(100 * time.Millisecond) // a background job ignores it
	}
	os.Exit(128 + int(cause))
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
