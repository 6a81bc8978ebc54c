package snapshot

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/record/workspace"
)

// Store is a directory of saved copies of changed files, each named by its state's Blob, or else by its checksum.
type Store string

func sum(content []byte) string {
	digest := sha256.Sum256(content)
	return hex.EncodeToString(digest[:])
}

func (s Store) path(sum string) string { return filepath.Join(string(s), filepath.Base(sum)) }

func (s Store) has(state change.State) bool {
	info, err := os.Lstat(s.path(state.Name()))
	return err == nil && info.Size() == state.Size
}

// maxContent is the most that is ever read into memory: git's index of two million files.
const maxContent = 256 << 20

// check reads all of a state's saved copy, to detect damage from a power cut.
func (s Store) check(state change.State) error {
	file, err := s.Open(state)
	if err != nil {
		return err
	}
	if state.Sum == "" {
		return file.Close()
	}
	if sumOf(file, nil) != state.Sum {
		return fault.New(fault.SnapshotMissing, "%s is damaged", s.path(state.Name())).Hint("bring it back from a backup")
	}
	return nil
}

// sync puts some content on the disk.
func (s Store) sync(names []string) error {
	if len(names) == 0 {
		return nil
	}
	dir, err := filepath.EvalSymlinks(string(s))
	return cmp.Or(err, beneath.Sync(dir, append(names, ".")))
}

// Content returns a file's bytes or a link's target, and nil for a state that has neither on record.
func (s Store) Content(state change.State) ([]byte, error) {
	if state.Name() == "" {
		return nil, nil
	}
	file, err := s.Open(state)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content := make([]byte, min(state.Size, maxContent))
	if _, err := io.ReadFull(file, content); err != nil || int64(len(content)) != state.Size || state.Sum != "" && sum(content) != state.Sum {
		return nil, fault.New(fault.SnapshotMissing, "%s is missing or damaged", s.path(state.Name())).Hint("bring it back from a backup")
	}
	return content, nil
}

// Sweep deletes the copies that are not wanted. It spares those that may not be recorded yet: very new ones, and those of a
// journal that still exists.
func (s Store) Sweep(wanted map[string]bool) {
	entries, _ := os.ReadDir(string(s))
	journals := map[string]bool{}
	open, _ := os.ReadDir(filepath.Join(filepath.Dir(string(s)), workspace.Journals))
	for _, journal := range open {
		journals[journal.Name()] = true
	}
	for _, entry := range entries {
		var stat unix.Stat_t
		// A hard link has the time of modification of the file that it keeps.
		if owner, _, owned := strings.Cut(entry.Name(), "."); !wanted[BlobOf(entry.Name())] && !journals[owner] && (owned || len(journals) == 0) &&
			unix.Lstat(s.path(entry.Name()), &stat) == nil && time.Since(time.Unix(stat.Ctim.Unix())) > time.Minute {
			s.Delete(entry.Name())
		}
	}
}

// Delete removes content by its name, with any companion.
func (s Store) Delete(name string) {
	for _, suffix := range []string{"", HeldSuffix, lostSuffix} {
		_ = os.Remove(s.path(name + suffix))
	}
}
