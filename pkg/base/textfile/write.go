package textfile

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/filelock"
)

// Join is the reverse of Lines, in UTF-8, with the line ends of the file that they came from.
func Join(lines []string, original []byte) []byte {
	if bytes.Contains(original, []byte("\r\n")) {
		return []byte(strings.Join(lines, "\r\n"))
	}
	return []byte(strings.Join(lines, "\n"))
}

// Update replaces a file with the result of change. Updates in one directory run one at a time, so none is lost. A missing file
// is passed as nil and created with mode 0600. An existing file keeps its mode.
func Update(path string, limit int64, change func([]byte) ([]byte, error)) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return OpenError(filepath.Dir(path), err)
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return OpenError(filepath.Dir(path), err)
	}
	defer dir.Close()
	if err := filelock.Whole().Wait(dir); err != nil {
		return err
	}
	before, err := ReadIfAny(path, limit)
	if err != nil {
		return err
	}
	after, err := change(before)
	if err != nil || bytes.Equal(before, after) {
		return err
	}
	if int64(len(after)) > limit {
		return TooLarge(path, limit)
	}
	mode := fs.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	return atomicfile.Replace(path, after, mode)
}
