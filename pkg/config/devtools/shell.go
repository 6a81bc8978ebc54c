package devtools

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/atomicfile"
)

// compilerVariables change what any tool builds from C.
const compilerVariables = "CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS PKG_CONFIG_PATH"

// Shell holds the variables of a sender that say which tools to run, and how. None of them holds a credential.
type Shell map[string]string

func passedVariables() []string {
	names := strings.Fields(compilerVariables)
	for _, t := range tools {
		names = append(names, strings.Fields(t.variables)...)
	}
	return names
}

// Capture takes the variables from an environment.
func Capture(getenv func(string) string) Shell {
	names := slices.AppendSeq(append(passedVariables(), "PATH"), maps.Keys(roots))
	for _, t := range tools {
		for _, p := range t.places {
			names = append(names, p.variable)
		}
	}
	shell := Shell{}
	for _, name := range names {
		if value, safe := WithoutCredentials(getenv(name)); value != "" && safe {
			shell[name] = value
		}
	}
	return shell
}

// Save writes nothing if the file already says the same.
func (s Shell) Save(path string) error {
	text, err := json.Marshal(s)
	if earlier, _ := os.ReadFile(path); err != nil || bytes.Equal(earlier, text) {
		return err
	}
	return atomicfile.ReplaceUnder(filepath.Dir(path), filepath.Base(path), text, 0o600, atomicfile.Volatile)
}

// Load returns what Save wrote, or nil. The next message from a person writes the file again.
func Load(path string) (shell Shell) {
	if text, err := os.ReadFile(path); err != nil || json.Unmarshal(text, &shell) != nil {
		return nil
	}
	return shell
}

// Env lists the variables that commands get as they are.
func (s Shell) Env() (env []string) {
	for _, name := range passedVariables() {
		if s[name] != "" {
			env = append(env, name+"="+s[name])
		}
	}
	return env
}

// Path merges the shell's search path with the one that a spore was defined with. An editor or cron often lacks the user's own
// tools, so those go ahead of the system's. An environment that is no longer active goes last.
func (s Shell) Path(defined []string) []string {
	path := slices.DeleteFunc(filepath.SplitList(s["PATH"]), func(dir string) bool { return !filepath.IsAbs(dir) })
	var ahead, last []string
	for _, dir := range defined {
		switch {
		case slices.Contains(path, dir):
		case isSystem(dir) || isEnvironment(filepath.Dir(dir)):
			last = append(last, dir)
		default:
			ahead = append(ahead, dir)
		}
	}
	at := slices.IndexFunc(path, isSystem)
	if at < 0 {
		at = len(path)
	}
	return slices.Concat(path[:at], ahead, path[at:], last)
}

func isSystem(dir string) bool {
	return slices.Contains([]string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"}, dir)
}

func isEnvironment(prefix string) bool {
	return slices.ContainsFunc([]string{VenvMark, "conda-meta"}, func(name string) bool {
		_, err := os.Lstat(filepath.Join(prefix, name))
		return err == nil
	})
}
