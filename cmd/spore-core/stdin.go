package main

import (
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/ui/cli"
)

// stdinWait is how long to wait for a parent that keeps this command's stdin open to start writing. Many programs give
// every child a pipe, and never write to it or close it.
const stdinWait = time.Second

// wrappers run one command, and hand it their own stdin without reading it.
var wrappers = []string{"spore", "timeout", "time", "sudo", "doas", "runuser", "su", "flock", "setsid", "strace", "perf"}

// relays pass on input that was sent from another machine. Their descriptors cannot be inspected, and they never need the
// input for themselves.
var relays = []string{"sshd", "sshd-session", "dropbear"}

// inputIsOurs reports whether stdin was piped or redirected to this very command. Input that is shared with a parent, as in
// a `while read` loop, does not count. It prints a note whenever it leaves input unread that has come or may still come.
func inputIsOurs() bool {
	input, err := os.Stdin.Stat()
	if err != nil || !input.Mode().IsRegular() && input.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 {
		return false
	}
	// A file at offset 0 is ours. dash redirects its own stdin for a command's `< FILE`, so that looks shared. But a loop
	// would have read from the file by now.
	if offset, err := os.Stdin.Seek(0, io.SeekCurrent); err == nil && offset == 0 {
		return true
	}
	parent, name := caller(input)
	relayed := slices.Contains(relays, name)
	theirs, err := os.Stat(parent + "/fd/0")
	if !relayed && (errors.Is(err, os.ErrPermission) || err == nil && os.SameFile(input, theirs)) {
		if waiting, _ := unix.IoctlGetUint32(0, unix.TIOCINQ); waiting > 0 || !readable(0) {
			cli.Notef("spore: stdin may belong to the calling program, so it is left unread; end the command with - to send it, or add </dev/null to silence this")
		}
		return false
	}
	if input.Mode().IsRegular() || readable(0) || !relayed && input.Mode()&os.ModeSocket == 0 && !hasWriteEnd(parent, input) || readable(stdinWait) {
		return true
	}
	cli.Notef("spore: nothing came on stdin, so only the message is sent; end the command with - to wait for stdin, or add </dev/null to silence this")
	return false
}

// caller returns the /proc directory and the name of the nearest ancestor, skipping wrappers that only pass this input on.
func caller(input os.FileInfo) (dir, name string) {
	dir = "/proc/" + strconv.Itoa(os.Getppid())
	for {
		stat, _ := os.ReadFile(dir + "/stat")
		_, rest, _ := strings.Cut(string(stat), "(")
		name, rest, _ = strings.Cut(rest, ") ")
		fields := strings.Fields(rest)
		if theirs, err := os.Stat(dir + "/fd/0"); !slices.Contains(wrappers, name) || len(fields) < 2 || err == nil && !os.SameFile(input, theirs) {
			return dir, name
		}
		dir = "/proc/" + fields[1]
	}
}

// hasWriteEnd reports whether a process has a pipe open for writing. A shell that is building a pipeline has only the other end.
func hasWriteEnd(process string, pipe os.FileInfo) bool {
	descriptors, _ := os.ReadDir(process + "/fd")
	return slices.ContainsFunc(descriptors, func(fd os.DirEntry) bool {
		link, err := fd.Info()
		if err != nil || link.Mode()&0o200 == 0 {
			return false
		}
		file, err := os.Stat(process + "/fd/" + fd.Name())
		return err == nil && os.SameFile(file, pipe)
	})
}

// readable waits up to a time for stdin to have data or to end, and reports whether it did.
func readable(within time.Duration) bool {
	for {
		ready, err := unix.Poll([]unix.PollFd{{Fd: 0, Events: unix.POLLIN}}, int(within.Milliseconds()))
		if !errors.Is(err, unix.EINTR) {
			return ready > 0
		}
	}
}

// namesStdin reports whether a file that was given as an argument is stdin.
func namesStdin(path string) bool {
	return path == "-" || slices.Contains([]string{"/dev/stdin", "/dev/fd/0", "/proc/self/fd/0"}, path)
}
