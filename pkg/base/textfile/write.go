package textfile

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spore/spore/pkg/fault"
)

// Join is the reverse of Lines, in UTF-8, with the line ends of the file that they came from.
func Join(lines []string, original []byte) []byte {
	if bytes.Contains(original, []byte("\r\n")) {
		return []byte(strings.Join(lines, "\r\n"))
	}
	return []byte(strings.Join(lines, "\n"))
}

// Replace writes a file so that a reader, or a crash, sees all of the old one or all of the new.
// A symbolic link stays, and its target is replaced: never use it where an agent can write.
func Replace(path string, data []byte, mode fs.FileMode) error {
	return ReplaceWith(path, mode, func(to io.Writer) error {
		_, err := to.Write(data)
		return err
	})
}

// ReplaceWith is Replace for content that write streams.
func ReplaceWith(path string, mode fs.FileMode, write func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return OpenError(filepath.Dir(path), err)
	}
	defer func() { _ = os.Remove(file.Name()) }()
	if err := write(file); err != nil {
		_ = file.Close()
		return err
	}
	if err := errors.Join(file.Chmod(mode), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// Update replaces a file with what change makes of it. Updates in one directory take turns, so none
// is lost. A missing file is passed as nil and created with mode 0600; an existing one keeps its mode.
func Update(path string, limit int64, change func([]byte) ([]byte, error)) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return OpenError(filepath.Dir(path), err)
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return OpenError(filepath.Dir(path), err)
	}
	defer dir.Close()
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX); err != nil {
		return fault.New(fault.Internal, "lock %s: %w", dir.Name(), err)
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
	if err := Replace(path, after, mode); err != nil {
		return err
	}
	return dir.Sync()
}
