// Package keeper is the supervisor's counterpart outside the sandbox. It keeps the content that a change would destroy,
// vets files that the host would run, and folds the supervisor's journal into rows for the record.
//
// It works on the host's own mounts, since a hard link cannot cross from one mount to another.
package keeper

import (
	"bufio"
	"fmt"
	"io"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/inspect/snapshot"
	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/journal"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/sandbox/runlater"
)

// Keeper serves one journal.
type Keeper struct {
	stateDir string
	store    snapshot.Store
	name     string
	file     *os.File
	roots    []string
	started  time.Time

	// mutex keeps a fold apart from the supervisor's questions.
	mutex  sync.Mutex
	limits inspection.Limits
	// spent counts the bytes kept, apart for what can be rebuilt, so that this never crowds out the rest.
	spent map[bool]int64
	// blobs has each one that was made, and whether a row names it.
	blobs map[string]bool
	// stood has the earlier versions of the files that the host runs.
	stood map[where][]change.State
	// ignores holds each tree's rules from one fold to the next.
	ignores map[int]*snapshot.Ignores
	replay
	othersNoted bool
}

// where is a path in one of the watched trees.
type where struct {
	tree int
	path string
}

// Open reads the head of a journal.
func Open(ws workspace.Workspace, stateDir, name string) (*Keeper, error) {
	file, err := os.Open(ws.Path(workspace.Journals, name))
	if err != nil {
		return nil, err
	}
	owner, err := journal.ReadOwner(bufio.NewReader(file))
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return &Keeper{
		stateDir: stateDir, store: snapshot.Store(ws.Path(workspace.Changes)), name: name, file: file, roots: owner.Roots, started: time.Now(),
		spent: map[bool]int64{}, blobs: map[string]bool{}, stood: map[where][]change.State{}, ignores: map[int]*snapshot.Ignores{}, replay: newReplay(),
	}, nil
}

// Serve answers the supervisor until it hangs up.
func (k *Keeper) Serve(socket *os.File, limits inspection.Limits) {
	defer socket.Close()
	k.mutex.Lock()
	k.limits = limits
	k.mutex.Unlock()
	for questions := bufio.NewReader(socket); ; {
		question, _, err := journal.Read(questions)
		if err != nil || question.Tree >= len(k.roots) {
			return
		}
		if _, err := socket.Write(k.answer(question).Append(nil)); err != nil {
			return
		}
	}
}

func (k *Keeper) answer(question journal.Entry) journal.Entry {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	answer := journal.Entry{Kind: journal.Granted, State: question.State}
	var err error
	switch question.Kind {
	case journal.KeepUnlinked, journal.KeepOverwritten:
		answer.State, err = k.keep(question)
	case journal.Save:
		answer.State = k.save(where{question.Tree, question.Path}, question.State)
	default:
		if answer.Text, err = k.vet(question); err != nil {
			answer.State = k.impound(question.Text)
		}
	}
	if err != nil {
		answer.Kind, answer.Text = journal.Refused, err.Error()
	}
	return answer
}

// keep returns the state with its content named, or as it is where that may be lost.
func (k *Keeper) keep(victim journal.Entry) (change.State, error) {
	state, rebuildable := victim.State, k.rebuildable(victim)
	var err error
	if k.spent[rebuildable]+state.Size > k.limits.Budget {
		err = fmt.Errorf("the turn would pass the %s that it may keep", units.FormatSize(k.limits.Budget))
	} else {
		state, err = k.makeBlob(victim, rebuildable)
	}
	switch {
	case err == nil:
		k.spent[rebuildable] += state.Size
		if at := (where{victim.Tree, victim.Path}); victim.Text == journal.RunsLater {
			k.stood[at] = append(k.stood[at], state)
		}
		return state, nil
	case rebuildable || k.limits.AllowUnkept:
		return victim.State, nil
	}
	return victim.State, fmt.Errorf("its %s could not be kept for undo: %w. The user can raise keep, or set unkept, in the definition", units.FormatSize(state.Size), err)
}

// makeBlob returns once a loss of power can no longer leave the change without its victim.
//
// A hard link needs no wait for the disk: file systems commit it no later than the unlinking that follows. The journal's
// last entries could be lost, so the blob's name says what it is.
func (k *Keeper) makeBlob(victim journal.Entry, rebuildable bool) (_ change.State, err error) {
	const longestName = 255
	name := fmt.Sprintf("%s.%d.%d.%s", k.name, len(k.blobs), victim.Tree, url.PathEscape(victim.Path))
	telling := len(name) <= longestName
	if !telling {
		name = fmt.Sprintf("%s.%d", k.name, len(k.blobs))
	}
	if len(k.blobs) == 0 {
		if err := k.syncJournal(); err != nil {
			return victim.State, err
		}
	}
	k.blobs[name] = false
	blob := filepath.Join(string(k.store), name)
	err = beneath.At(k.roots[victim.Tree], victim.Path, beneath.Reading, func(dir *beneath.Dir, entry string) error {
		file, err := dir.OpenFile(entry)
		if err != nil {
			return err
		}
		defer file.Close()
		stat, err := still(file, victim.State)
		if err != nil {
			return err
		}
		victim.State.Blob, victim.State.UID, victim.State.GID = name, stat.Uid, stat.Gid
		// A file with another name, or that is open for writing, could still change.
		if victim.Kind == journal.KeepUnlinked && (rebuildable || stat.Nlink == 1 && !hasWriter(file)) && dir.Link(entry, blob) == nil {
			return nil
		}
		return copyTo(blob, file, &stat, !rebuildable)
	})
	if err == nil && !telling && !rebuildable {
		err = k.noteDurably(victim)
	}
	return victim.State, err
}

// syncJournal makes sure that whoever comes after a loss of power finds the journal, and through it the blobs.
func (k *Keeper) syncJournal() error {
	return atomicfile.Sync(k.file.Name(), filepath.Dir(k.file.Name()))
}

// noteDurably is for a path that is too long for a blob's name.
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

// still fails if an open file is not the version that a state describes.
func still(file *os.File, state change.State) (stat unix.Stat_t, err error) {
	if err = unix.Fstat(int(file.Fd()), &stat); err == nil && (stat.Ino != state.Inode || stat.Size != state.Size || stat.Mtim.Nano() != state.Modified) {
		err = errChanging
	}
	return stat, err
}

var errChanging = fmt.Errorf("someone else is writing it")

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

// save copies a file into the store, if it is still as the sandbox left it. Otherwise the state stays a bare stamp.
func (k *Keeper) save(at where, state change.State) change.State {
	_ = beneath.At(k.roots[at.tree], at.path, beneath.Reading, func(dir *beneath.Dir, name string) error {
		file, err := dir.OpenFile(name)
		if err != nil {
			return err
		}
		defer file.Close()
		if _, err := still(file, state); err != nil {
			return err
		}
		sum, _, err := k.store.Add(io.LimitReader(file, state.Size))
		if stat, changed := still(file, state); err == nil && changed == nil {
			state.Sum, state.UID, state.GID = sum, stat.Uid, stat.Gid
		}
		return err
	})
	return state
}

// impound stores refused content, for the quarantine.
func (k *Keeper) impound(content string) (state change.State) {
	if k.spent[true] += int64(len(content)); k.spent[true] <= k.limits.Budget {
		state.Sum, state.Size, _ = k.store.Add(strings.NewReader(content))
	}
	return state
}
