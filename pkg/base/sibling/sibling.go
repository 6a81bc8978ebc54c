// Package sibling finds and starts spore's other binaries.
package sibling

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spore/spore/pkg/fault"
)

// Path finds the named binary in the directory of the running one. A program that only embeds the library uses the directory of
// the spore on its PATH. That way versions never mix.
func Path(name string) (string, error) {
	self, _ := os.Executable()
	path := filepath.Join(filepath.Dir(self), name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if spore, err := exec.LookPath("spore"); err == nil {
		if spore, err = filepath.EvalSymlinks(spore); err == nil {
			path = filepath.Join(filepath.Dir(spore), name)
			if _, err := os.Stat(path); err == nil {
				return path, nil
			}
		}
	}
	return "", fault.New(fault.NotInstalled, "%s is missing", path).Hint("install all of spore's binaries in one directory, and have that on PATH")
}

// RunnerVerb is the hidden subcommand that runs a spore's turns. It also identifies a runner's process. Its arguments are the
// workspace's name, directory and home.
const RunnerVerb = "__runner"

// Verb returns a command that runs one of spore's subcommands. The process is named spore, but skips the small spore binary
// that users start.
func Verb(ctx context.Context, args ...string) (*exec.Cmd, error) {
	core, err := Path("spore-core")
	if err != nil {
		return nil, err
	}
	command := exec.CommandContext(ctx, core, args...)
	command.Args[0] = "spore"
	return command, nil
}
