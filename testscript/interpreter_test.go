package testscript

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

const (
	exitFailed  = 1
	exitSkipped = 77
)

func scriptLimit() time.Duration { return setting("SPORE_TEST_LIMIT", 4*time.Minute) }

func setting(variable string, usual time.Duration) time.Duration {
	if chosen, err := time.ParseDuration(os.Getenv(variable)); err == nil {
		return chosen
	}
	return usual
}

var (
	commands   = map[string]func(ts *testscript.TestScript, negated bool, args []string){}
	conditions = map[string]func() bool{"root": func() bool { return os.Getuid() == 0 }}
)

// interpret runs one script, in a new directory under work, and returns an exit status.
func interpret(script, work string) int {
	var result outcome
	testscript.RunT(&result, testscript.Params{
		Files:              []string{script},
		WorkdirRoot:        work,
		Setup:              setup,
		Cmds:               commands,
		RequireUniqueNames: true,
		Deadline:           time.Now().Add(scriptLimit()),
		Condition: func(name string) (bool, error) {
			if holds, ok := conditions[name]; ok {
				return holds(), nil
			}
			return false, fmt.Errorf("unknown condition %q", name)
		},
	})
	return result.status
}

func setup(env *testscript.Env) error {
	stage, err := os.Getwd()
	if err != nil {
		return err
	}
	bin, home := filepath.Join(stage, "bin"), filepath.Join(env.WorkDir, "home")
	env.Vars = append(env.Vars,
		"BIN="+bin,
		"PATH="+bin+":/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin",
		"HOST_PATH="+os.Getenv("HOST_PATH"),
		"TESTDATA="+filepath.Join(stage, "testdata"),
		"HOME="+home,
		"XDG_CONFIG_HOME="+home+"/.config",
		"XDG_STATE_HOME="+home+"/.local/state",
		"XDG_DATA_HOME="+home+"/.local/share",
		"XDG_CACHE_HOME="+home+"/.cache",
		"LANG=C.UTF-8",
		"TZ=UTC",
		"GORACE=halt_on_error=1 atexit_sleep_ms=0",
	)
	for _, variable := range os.Environ() {
		if strings.HasPrefix(variable, "SPORE_TEST_") {
			env.Vars = append(env.Vars, variable)
		}
	}
	return os.MkdirAll(home, 0o700)
}

// outcome stands in for testing.T, and keeps the script's exit status.
type outcome struct{ status int }

func (o *outcome) Parallel()         {}
func (o *outcome) Verbose() bool     { return testing.Verbose() }
func (o *outcome) Log(args ...any)   { fmt.Println(args...) }
func (o *outcome) FailNow()          { o.end(exitFailed) }
func (o *outcome) Fatal(args ...any) { o.Log(args...); o.end(exitFailed) }
func (o *outcome) Skip(args ...any)  { o.Log(args...); o.end(exitSkipped) }

func (o *outcome) end(status int) {
	o.status = status
	runtime.Goexit()
}

func (o *outcome) Run(_ string, script func(testscript.T)) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			// Left alone, a panic would race the exit that close(done) allows.
			if cause := recover(); cause != nil {
				o.Log("panic:", cause)
				o.status = exitFailed
			}
		}()
		script(o)
	}()
	<-done
}
