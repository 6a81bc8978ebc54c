package changes

import (
	"cmp"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/filelock"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/inspect/project"
	"github.com/spore/spore/pkg/inspect/snapshot"
	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

const (
	// afterlife is how long after a holder's last pulse a run-later file may still be its sandbox's work: a runner
	// that is starved or stopped has no pulse, and a loss of power takes the last ones with it.
	afterlife = time.Minute
	// A vigil is a locked file beside a directory's lock. It stands from the end of a call that left a command
	// in the background, until the end of the next.
	vigilPrefix = "vigil-"
)

// opened is what a lock's file, or a vigil, says of a call.
type opened struct {
	Call
	// Guarded ends with the directory itself. Git's own directories come before it.
	Guarded []guarded
}

type guarded struct {
	Root  string
	Hide  []string
	Known map[string]project.Known
}

func (r *Recorder) opened(call Call, t *tree) opened {
	note := opened{Call: call}
	for _, guard := range append(r.gitDirs[:len(r.gitDirs):len(r.gitDirs)], t.guard) {
		note.Guarded = append(note.Guarded, guarded{guard.Root, guard.Hide, guard.Known()})
	}
	return note
}

// keepVigil replaces a tree's vigil, or only ends it.
func (r *Recorder) keepVigil(t *tree, background bool) error {
	if old := t.vigil; old != nil {
		t.vigil = nil
		defer old.release()
		defer os.Remove(old.file.Name()) //nolint:errcheck // one that stays costs a sweep
	}
	if !background {
		return nil
	}
	file, err := os.CreateTemp(cacheDir(r.stateDir, t.guard.Root), vigilPrefix)
	if err != nil {
		return err
	}
	t.vigil = &lock{file: file}
	return cmp.Or(unix.Flock(int(file.Fd()), unix.LOCK_EX), t.vigil.open(r.opened(r.call.between(), t)))
}

// salvageVigils quarantines what the background commands of dead runners have planted. The caller holds the lock.
func salvageVigils(cache string) (err error) {
	for _, path := range vigils(cache) {
		file, gone := os.OpenFile(path, os.O_RDWR, 0)
		if gone != nil {
			continue
		}
		vigil := &lock{file: file}
		if err == nil && unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
			if err = vigil.salvage(""); err == nil {
				_ = os.Remove(file.Name())
			}
		}
		vigil.release()
	}
	return err
}

// salvage sweeps for a call whose runner died and, given a cache, takes its second snapshot. What changed after its
// last pulse is in doubt.
func (l *lock) salvage(cache string) error {
	info, err := l.file.Stat()
	if err != nil || info.Size() == 0 {
		return err
	}
	var call opened
	if json.NewDecoder(io.NewSectionReader(l.file, 0, info.Size())).Decode(&call) != nil || len(call.Guarded) == 0 {
		return l.close()
	}
	if _, err := os.Lstat(call.Workspace.Path(workspace.State)); err != nil {
		return l.close() // the spore has been removed
	}
	lastAlive := info.ModTime()
	var found Found
	var guards []*project.Guard
	for i, noted := range call.Guarded {
		guard := &project.Guard{Root: noted.Root, Writable: true, Hide: noted.Hide, Peers: guards}
		defer guard.Close()
		if _, err := guard.Survey(); os.IsNotExist(err) && i < len(call.Guarded)-1 {
			continue
		} else if err != nil {
			return err
		}
		guard.Recall(noted.Known)
		if err := found.sweep(guard, &project.Pen{Dir: call.pen(), Until: lastAlive.Add(afterlife).UnixNano()}); err != nil {
			return err
		}
		guards = append(guards, guard)
	}
	if guard := guards[len(guards)-1]; cache != "" {
		found.Changes, err = snapshot.New(guard.Root, cache).Scan(snapshot.Rules{Store: StoreOf(call.Workspace), Hidden: guard.IsHidden, Tracked: guard.Tracks})
	}
	if err != nil && !fault.Is(err, snapshot.Missing) {
		return err
	}
	for i, c := range found.Changes {
		if c.At > lastAlive.UnixNano() {
			found.Changes[i].Doubt = change.Crash
		}
	}
	rec, err := record.Open(call.Workspace)
	if err != nil {
		return err
	}
	defer rec.Close()
	if err := rec.Write(func(tx record.Tx) {
		tx.AddFound(call.Run, change.Found{CallNo: call.No, CallID: call.ID, Changes: found.Changes, Quarantined: found.Quarantined}, call.State)
	}); err != nil {
		return err
	}
	return l.close()
}

var errSalvageDue = fault.New(fault.SalvageDue, "a runner that died has left changes that are not on record")

func vigils(cache string) (paths []string) {
	entries, _ := os.ReadDir(cache)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), vigilPrefix) {
			paths = append(paths, filepath.Join(cache, entry.Name()))
		}
	}
	return paths
}

// notes are the files that may tell of an open call.
func notes(cache string) []string { return append(vigils(cache), filepath.Join(cache, lockFile)) }

func abandoned(cache string) bool { return slices.ContainsFunc(notes(cache), isAbandoned) }

// isAbandoned reports whether a file tells of a call, and nobody holds it.
func isAbandoned(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	hasNote := func() bool {
		info, err := file.Stat()
		return err == nil && info.Size() > 0
	}
	if !hasNote() {
		return false
	}
	free, _ := filelock.Whole().Shared().Try(file)
	return free && hasNote()
}
