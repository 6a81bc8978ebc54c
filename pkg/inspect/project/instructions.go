package project

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/sandbox"
)

const maxInstructionsFile = 1 << 20

// Instructions reads a project's AGENTS.md. It follows a link only to a file of the project that is not hidden.
func Instructions(root string, hidden []string) (string, error) {
	path, err := filepath.EvalSymlinks(filepath.Join(root, inspection.InstructionsFile))
	below, inside := strings.CutPrefix(path, root+"/")
	if err != nil || !inside || slices.ContainsFunc(hidden, func(hidden string) bool { return sandbox.Within(path, hidden) }) {
		return "", nil
	}
	content, err := beneath.ReadFile(root, below, maxInstructionsFile)
	switch {
	case errors.Is(err, unix.EFBIG):
		return "", textfile.TooLarge(path, maxInstructionsFile)
	case errors.Is(err, unix.EINVAL): // it is not a file
		return "", nil
	case err != nil:
		return "", textfile.OpenError(path, err)
	}
	text, err := textfile.Text(fault.Usage, path, content)
	return strings.TrimSpace(text), err
}
