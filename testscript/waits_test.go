package testscript

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"

	"github.com/spore/spore/testscript/process"
)

const (
	waitLimit    = time.Minute
	pollInterval = 10 * time.Millisecond
)

func init() {
	commands["await"] = await
	commands["eventually"] = eventually
	commands["running"] = running
	commands["signal"] = sendSignal
}

// waitUntil fails the script if the condition, described by what, has not come true in time.
func waitUntil(ts *testscript.TestScript, what string, condition func() bool) {
	for start := time.Now(); !condition(); time.Sleep(pollInterval + time.Since(start)/10) {
		if time.Since(start) > waitLimit {
			ts.Fatalf("gave up waiting until %s", what)
		}
	}
}

func await(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, negated || len(args) < 1 || len(args) > 2, "await FILE [REGEXP]")
	pattern := compile(ts, "(?m)"+strings.Join(args[1:], ""))
	waitUntil(ts, "the file exists and matches", func() bool {
		text, err := os.ReadFile(ts.MkAbs(args[0]))
		return err == nil && pattern.Match(text)
	})
}

func eventually(ts *testscript.TestScript, negated bool, args []string) {
	expression := "(?m)"
	if len(args) > 1 && args[0] == "-stdout" {
		expression, args = expression+args[1], args[2:]
	}
	usage(ts, negated || len(args) == 0, "eventually [-stdout REGEXP] PROGRAM ARG...")
	pattern := compile(ts, expression)
	waitUntil(ts, "the program succeeds and its output matches", func() bool {
		return ts.Exec(args[0], args[1:]...) == nil && pattern.MatchString(ts.ReadFile("stdout"))
	})
}

// ownProcesses returns the ids of this script's processes whose command lines match.
func ownProcesses(ts *testscript.TestScript, expression string) []int {
	pattern := compile(ts, expression)
	all, err := process.Descendants(os.Getppid())
	ts.Check(err)
	var pids []int
	for _, p := range all {
		if p.PID != os.Getpid() && pattern.MatchString(p.Command()) {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

func awaitProcesses(ts *testscript.TestScript, expression string) (pids []int) {
	waitUntil(ts, "a process matches", func() bool {
		pids = ownProcesses(ts, expression)
		return len(pids) > 0
	})
	return pids
}

func running(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, len(args) != 1, "[!] running REGEXP")
	if negated {
		// One with no command line could be any, and a single look can miss one whose parent exits meanwhile.
		none := func() bool { return len(ownProcesses(ts, "^$|"+args[0])) == 0 }
		waitUntil(ts, "no process matches", func() bool { return !slices.Contains([]bool{none(), none()}, false) })
		return
	}
	for _, pid := range awaitProcesses(ts, args[0]) {
		fmt.Fprintln(ts.Stdout(), pid)
	}
}

func sendSignal(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, negated || len(args) != 2 || unix.SignalNum("SIG"+args[0]) == 0, "signal KILL|TERM|INT|... REGEXP")
	number, pids := unix.SignalNum("SIG"+args[0]), awaitProcesses(ts, args[1])
	for _, pid := range pids {
		_ = syscall.Kill(pid, number) // it may have ended with the one before
	}
	if number == syscall.SIGKILL {
		waitUntil(ts, "the killed processes are gone", func() bool {
			return !slices.ContainsFunc(ownProcesses(ts, ""), func(pid int) bool { return slices.Contains(pids, pid) })
		})
	}
}
