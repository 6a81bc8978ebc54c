// Package keeper is the supervisor's counterpart outside the sandbox. It keeps the content that a change would destroy,
// vets files that the host would run, and folds the supervisor's journal into rows for the record.
//
// It works on the host's own mounts, since a hard link cannot cross from one mount to another.
package keeper

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/inspect/project"
	"github.com/spore/spore/pkg/inspect/snapshot"
	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/journal"
	"github.com/spore/spore/pkg/record/workspace"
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
		stateDir: stateDir, store: snapshot.Store(ws.Path(workspace.Changes)), name: name, file: file, roots: owner.Roots,
		spent: map[bool]int64{}, blobs: map[string]bool{}, stood: map[where][]change.State{}, ignores: map[int]*snapshot.Ignores{}, replay: newReplay(),
	}, nil
}

// Serve answers the supervisor until it hangs up. Git objects that are newer than started are not the user's.
func (k *Keeper) Serve(socket *os.File, limits inspection.Limits, started time.Time) {
	defer socket.Close()
	k.mutex.Lock()
	k.limits, k.started = limits, started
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
	case journal.Compare:
		if !k.holds(question) {
			answer.Kind = journal.Refused
		}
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

// holds answers only for a tracked file, so that a sandbox cannot try guesses at one that git has never seen.
func (k *Keeper) holds(file journal.Entry) bool {
	root := k.roots[file.Tree]
	content, err := beneath.ReadFile(root, file.Path, journal.MaxVetted)
	_, within := project.Repository(root, file.Path)
	tree := project.Guard{Root: filepath.Join(root, strings.TrimSuffix(file.Path, within))}
	now, _ := snapshot.Look(root, file.Path)
	return err == nil && tree.Tracks(within) && string(content) == file.Text && (now.Mode^file.State.Mode)&0o100 == 0
}

// impound stores refused content, for the quarantine.
func (k *Keeper) impound(content string) (state change.State) {
	if k.spent[true] += int64(len(content)); k.spent[true] <= k.limits.Budget {
		state.Sum, state.Size, _ = k.store.Add(strings.NewReader(content))
	}
	return state
}
