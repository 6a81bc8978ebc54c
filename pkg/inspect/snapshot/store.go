package snapshot

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/change"
)

// Missing is the type of the error for content that was kept, and is now gone or damaged.
const Missing fault.Type = "SNAPSHOT_MISSING"

// Store is a directory that holds the content of changed files, each under its sum.
type Store string

func sum(content []byte) string {
	digest := sha256.Sum256(content)
	return hex.EncodeToString(digest[:])
}

func (s Store) path(sum string) string { return filepath.Join(string(s), filepath.Base(sum)) }

func (s Store) has(state change.State) bool {
	info, err := os.Lstat(s.path(state.Sum))
	return err == nil && info.Size() == state.Size
}

func (s Store) put(sum string, content []byte) error {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return err
	}
	return replace(s.path(sum), content)
}

// replace waits for no disk: a sum or a checksum tells what a loss of power has damaged.
func replace(path string, content []byte) error {
	draft, err := os.CreateTemp(filepath.Dir(path), "draft-")
	if err != nil {
		return err
	}
	_, err = draft.Write(content)
	if err = cmp.Or(err, draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		_ = os.Remove(draft.Name())
	}
	return err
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
	content, err := io.ReadAll(io.LimitReader(file, MaxFile))
	if err != nil || int64(len(content)) != state.Size || state.Sum != "" && sum(content) != state.Sum {
		return nil, fault.New(Missing, "%s is missing or damaged", s.path(state.Name())).Hint("bring it back from a backup")
	}
	return content, nil
}

// Sweep deletes the content that is not wanted, unless it is so new that its change may not be on record yet.
func (s Store) Sweep(wanted map[string]bool) {
	entries, _ := os.ReadDir(string(s))
	for _, entry := range entries {
		if wanted[entry.Name()] {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > time.Minute {
			_ = os.Remove(s.path(entry.Name()))
		}
	}
}
