package workspace

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/filelock"
)

// Journals holds a journal of changes for each sandbox that may write a project, until all of it is on record.
const Journals = "journals.d"

// A journal's runner locks the first of these bytes, and its sandbox the second.
const runnersByte, sandboxesByte = 0, 1

// ProjectKey is a short name for a real path.
func ProjectKey(root string) string {
	digest := sha256.Sum256([]byte(root))
	return hex.EncodeToString(digest[:12])
}

// ProjectState is the directory that all spores share for what concerns one project.
func ProjectState(stateDir, root string) string {
	return filepath.Join(stateDir, "projects", ProjectKey(root))
}

// Journal is the lock on a journal. Its holder must record the journal's changes.
type Journal struct {
	Name string
	held *os.File
}

// NewJournal begins a journal with its head, and lists it under each of its projects.
// The file that it returns is for the sandbox to append to.
func (w Workspace) NewJournal(stateDir string, roots []string, head []byte) (_ *Journal, appending *os.File, err error) {
	name := strings.ToLower(rand.Text()[:12])
	path, draft := w.Path(Journals, name), w.Path(Journals, "."+name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, nil, err
	}
	held, err := filelock.Byte(runnersByte).Open(draft, true)
	if err != nil {
		return nil, nil, err
	}
	if appending, err = os.OpenFile(draft, os.O_WRONLY|os.O_APPEND, 0); err == nil {
		_, err = appending.Write(head)
		err = cmp.Or(err, filelock.Byte(sandboxesByte).Wait(appending), atomicfile.Move(draft, path, atomicfile.Overwrite))
	}
	for _, root := range roots {
		dir := ProjectState(stateDir, root)
		err = cmp.Or(err, os.MkdirAll(dir, 0o700), os.Symlink(path, filepath.Join(dir, name+".journal")))
	}
	if err != nil {
		_, _, _, _ = os.Remove(draft), os.Remove(path), held.Close(), appending.Close()
		return nil, nil, err
	}
	return &Journal{name, held}, appending, nil
}

// AbandonedJournals locks and returns the journals whose runners have died and whose sandboxes have ended, oldest first.
func (w Workspace) AbandonedJournals() (journals []*Journal) {
	entries, _ := os.ReadDir(w.Path(Journals))
	written := map[*Journal]int64{}
	for _, entry := range entries {
		held, err := os.OpenFile(w.Path(Journals, entry.Name()), os.O_RDWR, 0)
		if err != nil {
			continue
		}
		if taken, _ := filelock.Byte(runnersByte).Try(held); taken && !strings.HasPrefix(entry.Name(), ".") && filelock.Byte(sandboxesByte).Wait(held) == nil {
			if info, err := os.Lstat(held.Name()); err == nil { // or it was finished just now
				journal := &Journal{entry.Name(), held}
				journals, written[journal] = append(journals, journal), info.ModTime().UnixNano()
				continue
			}
		}
		_ = held.Close()
	}
	slices.SortFunc(journals, func(a, b *Journal) int { return cmp.Compare(written[a], written[b]) })
	return journals
}

// HasOpenJournal reports whether a sandbox may have made changes that are not yet on record.
func (w Workspace) HasOpenJournal() bool {
	entries, _ := os.ReadDir(w.Path(Journals))
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return !strings.HasPrefix(entry.Name(), ".") })
}

// Close releases the journal. If it still exists, the next process to find it records it.
func (j *Journal) Close() { _ = j.held.Close() }

// OpenJournals lists the journals of all spores in some projects, and forgets those that have been removed.
func OpenJournals(stateDir string, roots []string) (paths []string) {
	for _, root := range roots {
		dir := ProjectState(stateDir, root)
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			link := filepath.Join(dir, entry.Name())
			if path, err := os.Readlink(link); err != nil {
				continue
			} else if _, err := os.Lstat(path); os.IsNotExist(err) {
				_ = os.Remove(link)
			} else {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// ChangeLocks opens the lock files that keep two sandboxes from changing one project at the same moment. They are in the order
// in which to lock them.
func ChangeLocks(stateDir string, roots []string) (locks []*os.File, err error) {
	for _, root := range slices.Sorted(slices.Values(roots)) {
		lock, err := os.OpenFile(filepath.Join(ProjectState(stateDir, root), "change.lock"), os.O_RDONLY|os.O_CREATE, 0o600)
		if err != nil {
			return locks, err
		}
		locks = append(locks, lock)
	}
	return locks, nil
}
