package keeper

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/inspect/snapshot"
	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/protocol/journal"
	"github.com/spore/spore/pkg/sandbox/runlater"
)

// keep saves a copy of a file that is about to be destroyed, and returns a state that names the copy. If the file is allowed to
// be lost, it may return the state unchanged.
func (k *Keeper) keep(original journal.Entry) (change.State, error) {
	state, rebuildable := original.State, k.rebuildable(original)
	var err error
	if k.spent[rebuildable]+state.Size > k.limits.Budget {
		err = fmt.Errorf("the turn would pass its limit of %s for saved copies", units.FormatSize(k.limits.Budget))
	} else {
		state, err = k.makeBlob(original, rebuildable)
	}
	switch {
	case err == nil:
		k.spent[rebuildable] += state.Size
		if at := (where{original.Tree, original.Path}); original.Text == journal.RunsLater {
			k.earlierVersions[at] = append(k.earlierVersions[at], state)
		}
		return state, nil
	case rebuildable || k.limits.AllowUnkept:
		return original.State, nil
	}
	return original.State, fmt.Errorf("its %s could not be saved for undo: %w. The user can raise keep, or set unkept, in the definition", units.FormatSize(state.Size), err)
}

// makeBlob saves the copy. Once it returns, a power cut cannot keep the change and lose the copy.
//
// A hard link needs no sync: file systems commit it no later than the unlink that follows. The journal's last entries could be
// lost, so the blob's name says which file it is.
func (k *Keeper) makeBlob(original journal.Entry, rebuildable bool) (_ change.State, err error) {
	const longestName = 255 - len(snapshot.HeldSuffix)
	name := fmt.Sprintf("%s.%d.%d.%s", k.name, len(k.blobs), original.Tree, url.PathEscape(original.Path))
	telling := len(name) <= longestName
	if !telling {
		name = fmt.Sprintf("%s.%d", k.name, len(k.blobs))
	}
	if len(k.blobs) == 0 {
		if err := k.syncJournal(); err != nil {
			return original.State, err
		}
	}
	k.blobs[name] = false
	blob := filepath.Join(string(k.store), name)
	err = beneath.At(k.roots[original.Tree], original.Path, beneath.Reading, func(dir *beneath.Dir, entry string) error {
		file, err := dir.OpenFile(entry)
		if err != nil {
			return err
		}
		defer file.Close()
		stat, err := checkUnchanged(file, original.State)
		if err != nil {
			return err
		}
		original.State.Blob, original.State.UID, original.State.GID = name, stat.Uid, stat.Gid
		// A file with another name, or that is open for writing, could still change.
		unlinked := original.Kind == journal.KeepUnlinked
		held := unlinked && stat.Nlink == 1 && hasWriter(file)
		if unlinked && !held && (rebuildable || stat.Nlink == 1) && dir.Link(entry, blob) == nil {
			return nil
		}
		if held { // a file that the host runs must be restored only with the content that it had
			if err := k.store.Hold(name, dir, entry, original.Text != journal.RunsLater); err != nil {
				return err
			}
		}
		return copyTo(blob, file, &stat, !rebuildable)
	})
	if err == nil && !telling && !rebuildable {
		err = k.noteDurably(original)
	}
	return original.State, err
}

// syncJournal makes sure that the journal survives a power cut, so that the blobs can be found through it.
func (k *Keeper) syncJournal() error {
	return atomicfile.Sync(k.file.Name(), filepath.Dir(k.file.Name()))
}

// noteDurably records a blob's path on disk. It is for a path that is too long to fit in the blob's name.
func (k *Keeper) noteDurably(found journal.Entry) error {
	file, err := os.OpenFile(k.file.Name(), os.O_WRONLY|os.O_APPEND|unix.O_DSYNC, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	found.Kind = journal.Kept
	_, err = file.Write(found.Append(nil))
	return err
}

// checkUnchanged fails if an open file is not the version that a state describes.
func checkUnchanged(file *os.File, state change.State) (stat unix.Stat_t, err error) {
	if err = unix.Fstat(int(file.Fd()), &stat); err == nil && (stat.Ino != state.Inode || stat.Size != state.Size || stat.Mtim.Nano() != state.Modified) {
		err = errChanging
	}
	return stat, err
}

var errChanging = errors.New("someone else is writing it")

// hasWriter asks for a lease, which the kernel refuses while a file is open for writing. Closing the file ends it.
func hasWriter(file *os.File) bool {
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
	return err == unix.EAGAIN
}

// copyTo gives the copy the file's mode, owner and time, which tell what it was if the journal is lost.
func copyTo(blob string, file *os.File, stat *unix.Stat_t, durable bool) error {
	draft, err := os.CreateTemp(filepath.Dir(blob), "draft-")
	if err != nil {
		return err
	}
	defer draft.Close()
	if unix.IoctlFileClone(int(draft.Fd()), int(file.Fd())) != nil {
		_, err = io.CopyN(draft, file, stat.Size)
	}
	_ = draft.Chown(int(stat.Uid), int(stat.Gid))
	_ = draft.Chmod(os.FileMode(stat.Mode).Perm() | 0o400)
	_ = os.Chtimes(draft.Name(), time.Time{}, time.Unix(stat.Mtim.Unix()))
	if err == nil && durable {
		err = draft.Sync()
	}
	if err == nil {
		err = os.Rename(draft.Name(), blob) //nolint:forbidigo // it replaces nothing
	}
	if err != nil {
		_ = os.Remove(draft.Name())
	} else if durable {
		err = atomicfile.Sync(filepath.Dir(blob))
	}
	return err
}

// rebuildable reports whether a file is build output or an installed package, which a tool can make again.
func (k *Keeper) rebuildable(file journal.Entry) bool {
	folder := change.BuildFolder(file.Path)
	return folder != "" && !strings.Contains("/"+file.Path, "/.git/") && (runlater.IsPackages(path.Base(folder)) || k.ignored(file.Tree, file.Path))
}

func (k *Keeper) ignored(tree int, path string) bool {
	if k.ignores[tree] == nil {
		k.ignores[tree] = snapshot.NewIgnores(k.roots[tree])
	}
	return k.ignores[tree].Ignored(path, false)
}
