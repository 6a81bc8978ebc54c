package snapshot

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/protocol/change"
)

// MaxText is the size of the largest file that is merged, or shown as a patch.
const MaxText = 16 << 20

// Present is what is at a path now. A file's State has only its size and time until its content has to be compared.
type Present struct {
	change.State
	dir, path string
	links     uint64
}

// Look returns what is at a path. It finds nothing if the path's directory is gone, or has become a link.
func Look(root, path string) (now Present, err error) {
	err = beneath.At(root, path, beneath.Reading, func(dir *beneath.Dir, name string) (err error) {
		now, err = lookIn(dir, name)
		return err
	})
	if now.dir, now.path = root, path; beneath.Gone(err) {
		err = nil
	}
	return now, err
}

func lookIn(dir *beneath.Dir, name string) (now Present, err error) {
	var stat unix.Stat_t
	if err := dir.Lstat(name, &stat); err != nil {
		return now, err
	}
	now.State, now.links = change.State{Mode: stat.Mode, UID: stat.Uid, GID: stat.Gid}, uint64(stat.Nlink) //nolint:unconvert // narrower on arm64
	switch {
	case now.IsFile():
		now.Size, now.Modified, now.Inode = stat.Size, stat.Mtim.Nano(), stat.Ino
	case now.IsLink():
		var target []byte
		target, err = dir.Readlink(name)
		now.Size, now.Sum = int64(len(target)), sum(target)
	}
	return now, err
}

func (p *Present) open() (file *os.File, err error) {
	err = beneath.At(p.dir, p.path, beneath.Reading, func(dir *beneath.Dir, name string) error {
		file, err = dir.OpenFile(name)
		return err
	})
	return file, err
}

// Read gives a file's content, if that is at most limit.
func (p *Present) Read(limit int64) ([]byte, error) { return beneath.ReadFile(p.dir, p.path, limit) }

// Holds reports whether what is present has the type and the content of a state, whatever its permissions.
func (s Store) Holds(now *Present, state change.State) bool {
	switch {
	case !now.IsFile() || !state.IsFile() || now.Size != state.Size:
		return s.sameContent(now.State, state)
	case state.Sum == "" && now.Modified == state.Modified:
		return true
	case state.Sum == "" && (state.Blob == "" || s.isLinkTo(state, now)):
		return false
	case now.Sum == "":
		now.Sum = sumOf(now.open())
	}
	return now.Sum != "" && now.Sum == s.Sum(state)
}

// isLinkTo reports whether a saved copy is still a hard link to the file itself, and so has changed along with it.
func (s Store) isLinkTo(state change.State, now *Present) bool {
	var stat unix.Stat_t
	return now.links > 1 && unix.Lstat(s.path(state.Name()), &stat) == nil && stat.Ino == now.Inode
}

// sameContent is Holds for two states on record.
func (s Store) sameContent(a, b change.State) bool {
	switch {
	case a.Mode&unix.S_IFMT != b.Mode&unix.S_IFMT:
		return false
	case !a.IsFile() && !a.IsLink():
		return true
	case a.Size != b.Size:
		return false
	case a.Sum != "" && b.Sum != "":
		return a.Sum == b.Sum
	case a.Modified == b.Modified:
		return true
	}
	first := s.Sum(a)
	return first != "" && first == s.Sum(b)
}

// Sum is the SHA-256 of a state's content. It is empty if no copy was saved, or the copy cannot be read.
func (s Store) Sum(state change.State) string {
	if state.Sum != "" || state.Name() == "" {
		return state.Sum
	}
	return sumOf(s.Open(state))
}

// sumOf closes the file. It is empty for one that cannot be read.
func sumOf(file *os.File, err error) string {
	if err != nil {
		return ""
	}
	defer file.Close()
	digest := sha256.New()
	if _, err := io.Copy(digest, file); err != nil {
		return ""
	}
	return hex.EncodeToString(digest.Sum(nil))
}

// Side reads one side of a change, of at most limit bytes. It reads from the store, or else from the tree if the content is
// still there.
func (s Store) Side(c change.Change, state change.State, limit int64) (content []byte, found bool) {
	if !state.IsFile() && !state.IsLink() {
		return nil, true
	}
	if state.Size > limit {
		return nil, false
	}
	if content, err := s.Content(state); err == nil && state.Kept() {
		return content, true
	}
	now, err := Look(c.Dir, c.Path)
	if err != nil || !now.IsFile() || !s.Holds(&now, state) {
		return nil, false
	}
	content, err = now.Read(limit)
	return content, err == nil
}
