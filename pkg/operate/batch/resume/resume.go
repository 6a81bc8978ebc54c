// Package resume remembers the commands of batches that wait for a provider, so that a tick can run them again.
package resume

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/sibling"
	"github.com/spore/spore/pkg/record/workspace"
)

// Waiting is the exit status of a batch that must be run again later. It is EX_TEMPFAIL.
const Waiting = 75

const (
	// directory is in the home and not in a batch's workspace, where an agent could write a command.
	directory = ".deferred"
	// minInterval is the least time between two runs, because each run reads the whole input.
	minInterval = 10 * time.Minute
	// runTimeout is the time limit of one run, so that a slow transfer cannot block spore tick forever.
	runTimeout = 30 * time.Minute
)

// Note is the saved command of one batch. Name is the name of the batch's record.
type Note struct{ Home, Name string }

// Command is a spore batch command: its arguments, and the directory that it runs in.
type Command struct {
	Dir  string   `json:"dir"`
	Args []string `json:"args"`
}

func (n Note) path(ending string) string { return filepath.Join(n.Home, directory, n.Name+ending) }

// Save keeps a command, and what it reads from stdin unless that is nil.
func (n Note) Save(command Command, stdin io.Reader) error {
	text, err := json.Marshal(command)
	if err = cmp.Or(err, os.MkdirAll(filepath.Join(n.Home, directory), 0o700)); err == nil && stdin != nil {
		err = atomicfile.ReplaceWith(n.path(".stdin"), 0o600, func(to io.Writer) error {
			_, err := io.Copy(to, stdin)
			return err
		})
	}
	if err != nil {
		return err
	}
	return atomicfile.Replace(n.path(".json"), text, 0o600)
}

// Exists reports whether a command is kept.
func (n Note) Exists() bool {
	_, err := os.Stat(n.path(".json"))
	return err == nil
}

// Remove forgets the command.
func (n Note) Remove() {
	_ = os.Remove(n.path(".json"))
	_ = os.Remove(n.path(".stdin"))
}

// Due lists the batches that have not run for a while, and forgets those whose record is gone.
func Due(home string, now time.Time) (due []Note) {
	entries, _ := os.ReadDir(filepath.Join(home, directory))
	for _, entry := range entries {
		name, isCommand := strings.CutSuffix(entry.Name(), ".json")
		info, err := entry.Info()
		if !isCommand || err != nil {
			continue
		}
		if _, err := os.Stat(filepath.Join(home, workspace.OneOffs, name)); os.IsNotExist(err) {
			Note{home, name}.Remove()
		} else if now.Sub(info.ModTime()).Abs() >= minInterval {
			due = append(due, Note{home, name})
		}
	}
	return due
}

// Run runs the command once, and returns its exit status and its output.
func (n Note) Run(ctx context.Context) (status int, said string, err error) {
	var kept Command
	text, err := os.ReadFile(n.path(".json"))
	if err = cmp.Or(err, json.Unmarshal(text, &kept), os.Chtimes(n.path(".json"), time.Time{}, time.Now())); err != nil {
		return 0, "", err
	}
	ctx, cancel := context.WithTimeout(ctx, runTimeout)
	defer cancel()
	command, err := sibling.Verb(ctx, append([]string{"batch"}, kept.Args...)...)
	if err != nil {
		return 0, "", err
	}
	command.Dir = kept.Dir
	if stdin, err := os.Open(n.path(".stdin")); err == nil {
		defer stdin.Close()
		command.Stdin = stdin
	}
	output, err := command.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		return 0, "", err
	}
	return command.ProcessState.ExitCode(), string(output), nil
}
