// Package repository answers questions about a git directory that an agent could write, by asking the system's git.
//
//	history := repository.History{GitDir: gitDir, Made: made, Before: turnStart}
//	theirs := history.Holds(".envrc", mode, content)
//
// Git is given only plumbing commands, none of the user's settings, and no way to reach a remote.
package repository

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// patience bounds a question, since a hostile repository can make git wait on a pipe.
const patience = time.Minute

// Programs are where git is looked for. The user's PATH may lead into the project.
var Programs = []string{"/usr/bin/git", "/usr/local/bin/git", "/run/current-system/sw/bin/git"}

// command prepares git to work in a git directory.
func command(ctx context.Context, gitDir string, env []string, args ...string) *exec.Cmd {
	program := Programs[0]
	for _, candidate := range Programs {
		if _, err := os.Stat(candidate); err == nil {
			program = candidate
			break
		}
	}
	cmd := exec.CommandContext(ctx, program, append([]string{"-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"}, args...)...)
	cmd.Dir, cmd.WaitDelay = "/", time.Second
	cmd.Env = append([]string{
		"GIT_DIR=" + gitDir, "PATH=" + filepath.Dir(program), "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null",
		"GIT_NO_REPLACE_OBJECTS=1", "GIT_GRAFT_FILE=/dev/null/none", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none", "GIT_LITERAL_PATHSPECS=1",
	}, env...)
	return cmd
}

// run gives git some input, and returns what it prints.
func run(gitDir string, env []string, input string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cmd := command(ctx, gitDir, env, args...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		err = fmt.Errorf("git %s: %.200q", args[0], bytes.TrimSpace(exit.Stderr))
	}
	return string(out), err
}
