package testscript

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A harness that passed everything would hide every fault, so its failures are tested too.
func TestHarnessFails(t *testing.T) {
	stage := newStage(t)
	t.Setenv(lingerVariable, "100ms")
	for name, c := range map[string]struct{ script, want string }{
		"status":  {"status 2 false", "exit status 1, want 2"},
		"value":   {"exec echo '{\"a\":12}'\njson stdout a 1", "a is 12"},
		"syntax":  {"exec echo '{\"a\":1'\njson stdout a 1", "is not JSON"},
		"process": {"exec setsid -f sh -c 'exec sleep 600 >/dev/null 2>&1'\nrunning ^sleep", " sleep 600\n"},
	} {
		t.Run(name, func(t *testing.T) {
			script := filepath.Join(t.TempDir(), name+".txtar")
			must(t, os.WriteFile(script, []byte(c.script), 0o644))
			cmd := stage.command(t, script, nil)
			log, err := cmd.CombinedOutput()
			if cmd.ProcessState.ExitCode() != exitFailed || !strings.Contains(string(log), c.want) {
				t.Errorf("got %v, want a failure with %q:\n%s", err, c.want, log)
			}
		})
	}
}
