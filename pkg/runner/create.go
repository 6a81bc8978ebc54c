package runner

import (
	"os"

	"github.com/spore/spore/pkg/base/atomicfile"
)

// createIn writes a new file beneath dir, in place of whatever an agent has put at its path. It does not sync, so that a turn need
// not wait for the disk.
func createIn(dir, path, text string) error {
	return atomicfile.ReplaceUnder(dir, path, []byte(text), 0o644, atomicfile.Volatile)
}

func createBeneath(root *os.Root, path, text string) error {
	return atomicfile.ReplaceIn(root, path, []byte(text), 0o644, atomicfile.Volatile)
}
