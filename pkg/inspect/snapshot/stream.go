package snapshot

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/change"
)

// Open gives a state's content to read as a stream. Only its size is checked.
func (s Store) Open(state change.State) (*os.File, error) {
	var file *os.File
	dir, err := beneath.OpenTrusted(unix.AT_FDCWD, string(s))
	if err == nil {
		defer dir.Close()
		file, err = dir.OpenFile(filepath.Base(state.Name()))
	}
	if err == nil {
		if info, err := file.Stat(); err == nil && info.Size() == state.Size {
			return file, nil
		}
		_ = file.Close()
	}
	return nil, fault.New(fault.SnapshotMissing, "%s is missing or damaged", s.path(state.Name())).Hint("bring it back from a backup")
}

// Keep copies the rest of a file into the store, and returns its state once the copy is on the disk.
func (s Store) Keep(file *os.File) (change.State, error) {
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
		return change.State{}, err
	}
	state := change.State{Mode: stat.Mode, Modified: stat.Mtim.Nano(), Inode: stat.Ino, UID: stat.Uid, GID: stat.Gid}
	var err error
	if state.Sum, state.Size, err = s.Add(file); err != nil {
		return change.State{}, err
	}
	return state, atomicfile.Sync(s.path(state.Sum), string(s))
}

// Add stores content under its checksum. It does not sync, so it is only for content that also exists elsewhere.
func (s Store) Add(content io.Reader) (sum string, size int64, err error) {
	err = s.write(func(draft *os.File) (string, error) {
		digest := sha256.New()
		size, err = io.Copy(io.MultiWriter(draft, digest), content)
		sum = hex.EncodeToString(digest.Sum(nil))
		if err == nil && s.has(change.State{Sum: sum, Size: size}) {
			return "", nil // the copy that is there may be the only one on the disk
		}
		return sum, err
	})
	return sum, size, err
}

// write calls fill to write a draft, and stores it under the name that fill returns. An empty name drops the draft.
func (s Store) write(fill func(draft *os.File) (name string, err error)) error {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(string(s), "draft-")
	if err != nil {
		return err
	}
	name, err := fill(draft)
	if err = cmp.Or(err, draft.Close()); err == nil && name != "" {
		err = os.Rename(draft.Name(), s.path(name)) //nolint:forbidigo // the name is known only once the draft is written
	}
	if err != nil || name == "" {
		_ = os.Remove(draft.Name())
	}
	return err
}
