package clock

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/sandbox"
)

// GateDetail returns what is recorded of a gate that has exited: its status, and the start of its stderr.
func GateDetail(status int, stderr []byte) string {
	detail := fmt.Sprintf("exit %d", status)
	if words := plain.Line(string(stderr), 300); words != "" {
		detail += ": " + words
	}
	return detail
}

// GateComplained reports whether a gate said no and also wrote to stderr. Such a gate is probably broken: in
// `find MISSING | grep -q .`, the exit status is the same as on a calm day.
func GateComplained(f record.Firing) bool {
	return f.Outcome == record.Gated && strings.Contains(f.Detail, ": ")
}

// ParseOnly returns a command that checks a shell line's syntax without running it.
func ParseOnly(line string) []string { return slices.Insert(sandbox.Shell(line), 1, "-n") }

// CheckGate refuses a gate that the shell cannot parse. It runs the shell unconfined, so use it only on the owner's
// schedules.
func CheckGate(source, line string) error {
	argv := ParseOnly(line)
	shell := exec.Command(argv[0], argv[1:]...)
	shell.Env = []string{}
	if said, _ := shell.CombinedOutput(); shell.ProcessState.ExitCode() > 0 {
		return fault.New(fault.BadSchedule, "%s: the shell cannot parse its if line: %s", source, plain.Line(string(said), 300)).Hint("fix that line")
	}
	return nil
}
