package tool

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
)

// maxSummed is the size of the largest file whose version is a checksum of its content. Saving such a file unchanged does not
// count as a change.
const maxSummed = 1 << 20

// Recall asks the runner what the model knows of the file at an absolute path.
type Recall func(path string) (protocol.Seen, error)

func versionOf(file io.ReaderAt, stat *unix.Stat_t) string {
	if stat.Size > maxSummed {
		return fmt.Sprintf("%d bytes at %d", stat.Size, stat.Mtim.Nano())
	}
	sum := sha256.New()
	_, _ = io.Copy(sum, io.NewSectionReader(file, 0, stat.Size)) // after a failed read, the checksum matches no version
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// recallOpen returns what the model knows of a file, and whether the file has changed without its knowledge.
func (c *call) recallOpen(target *place, file *os.File) (seen protocol.Seen, stale bool, err error) {
	if seen, err = c.recall(target.path); err != nil || seen.Version != "" {
		return seen, seen.Version != versionOf(file, target.stat), err
	}
	modified := time.Unix(target.stat.Mtim.Unix()).Truncate(time.Millisecond)
	return seen, !seen.Since.IsZero() && modified.After(seen.Since) && modified.Before(time.Now()), nil
}

func staleError(path string) error {
	return fault.New(fault.Denied, "%s is unchanged: it has changes that you have not read, and write would drop them", path).
		Hint("read it, and then write or edit it")
}
