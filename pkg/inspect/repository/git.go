// Package repository understands the git directories that an agent could write. It tells whose commits they hold, what a turn
// did to them, and how much of that can be undone.
//
//	theirs := repository.History{GitDir: gitDir, Made: made, Before: turnStart}.Holds(".envrc", mode, content)
//	stories, others := repository.Describe(store, changes)
//	adapted, err := repository.Adapt(store, change.Reverse(changes), options)
//
// Only History runs the system's git, and its caller is confined. Git gets only commands that read, none of the user's
// settings, and no way to reach a remote.
package repository

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// gitTimeout is the time limit on a git command, since a hostile repository can make git wait on a pipe.
const gitTimeout = time.Minute

// Programs are where git is looked for. The user's PATH may lead into the project.
var Programs = []string{"/usr/bin/git", "/usr/local/bin/git", "/run/current-system/sw/bin/git"}

// command prepares git to work in a git directory.
func command(ctx context.Context, gitDir string, args ...string) *exec.Cmd {
	program := Programs[0]
	for _, candidate := range Programs {
		if _, err := os.Stat(candidate); err == nil {
			program = candidate
			break
		}
	}
	cmd := exec.CommandContext(ctx, program, append([]string{"-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"}, args...)...)
	cmd.Dir, cmd.WaitDelay = "/", time.Second
	cmd.Env = []string{
		"GIT_DIR=" + gitDir, "PATH=" + filepath.Dir(program), "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null",
		"GIT_NO_REPLACE_OBJECTS=1", "GIT_GRAFT_FILE=/dev/null/none", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none", "GIT_LITERAL_PATHSPECS=1",
	}
	return cmd
}
