package testscript

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// The test binary runs itself twice for each script: as a supervisor, which adopts every process
// that detaches, and under that as the interpreter. So a script knows exactly which processes are its own.
const (
	roleVariable = "TESTSCRIPT_ROLE"
	supervisor   = "supervisor"
	interpreter  = "interpreter"
)

const nobody = 65534

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case supervisor:
		os.Exit(supervise())
	case interpreter:
		flag.Parse()
		os.Exit(interpret(flag.Arg(0), flag.Arg(1)))
	}
	syscall.Umask(0o022) // the ordinary user reads what root stages
	m.Run()
}

func TestScripts(t *testing.T) {
	stage := newStage(t)
	for _, suite := range glob(t, "testdata/*") {
		scripts := glob(t, suite+"/*.txtar")
		if len(scripts) == 0 {
			continue
		}
		t.Run(filepath.Base(suite), func(t *testing.T) {
			t.Parallel()
			for _, script := range scripts {
				for _, value := range eachValues(t, script) {
					name := strings.TrimSuffix(filepath.Base(script), ".txtar")
					if value != "" {
						name += "-" + value
					}
					t.Run(name, func(t *testing.T) {
						t.Parallel()
						if suite == examplesSuite {
							t.Run("user", func(t *testing.T) { stage.checkExample(t, script) })
							return
						}
						if os.Getuid() == 0 {
							t.Run("root", func(t *testing.T) { stage.check(t, script, nil, eachVariable+"="+value) })
						}
						t.Run("user", func(t *testing.T) { stage.check(t, script, ordinaryUser(), eachVariable+"="+value) })
					})
				}
			}
		})
	}
}

// ordinaryUser is nobody if root runs the tests, and else the current user.
func ordinaryUser() *syscall.Credential {
	if os.Getuid() != 0 {
		return nil
	}
	return &syscall.Credential{Uid: nobody, Gid: nobody}
}

// command returns the supervisor of one script. A nil user is the current one.
func (s stage) command(t *testing.T, script string, user *syscall.Credential) *exec.Cmd {
	t.Helper()
	work, err := os.MkdirTemp(string(s), "")
	must(t, err)
	if user != nil {
		must(t, os.Chown(work, int(user.Uid), int(user.Gid)))
	}
	t.Cleanup(func() { remove(t, work) })

	cmd := exec.Command(filepath.Join(string(s), "harness"), fmt.Sprint("-test.v=", testing.Verbose()), fmt.Sprint("-test.short=", testing.Short()), script, work)
	cmd.Dir = string(s)
	cmd.Env = []string{roleVariable + "=" + supervisor, "HOST_PATH=" + os.Getenv("PATH")}
	for _, variable := range os.Environ() {
		if strings.HasPrefix(variable, "SPORE_TEST_") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: user, Setsid: true, Pdeathsig: syscall.SIGTERM}
	return cmd
}

func (s stage) check(t *testing.T, script string, user *syscall.Credential, env ...string) {
	t.Helper()
	avoidMidnight()
	cmd := s.command(t, script, user)
	cmd.Env = append(cmd.Env, env...)
	log, err := cmd.CombinedOutput()
	switch {
	case err == nil:
		t.Logf("\n%s", log)
	case cmd.ProcessState.ExitCode() == exitSkipped:
		t.Skipf("\n%s", log)
	default:
		t.Fatalf("%v\n%s", err, log)
	}
}

// avoidMidnight keeps a day's spending from being reset in the middle of a script. Scripts run in UTC.
func avoidMidnight() {
	const day = 24 * time.Hour
	if left := time.Until(time.Now().Truncate(day).Add(day)); left < 30*time.Second {
		time.Sleep(left)
	}
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	names, err := filepath.Glob(pattern)
	must(t, err)
	return names
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
