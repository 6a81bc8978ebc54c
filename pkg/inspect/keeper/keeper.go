// Package keeper works with the sandbox's supervisor, from outside the sandbox. It saves a copy of each file that a change
// would destroy, and checks files that the host would run. It also turns the supervisor's journal into rows for the record,
// which is called folding.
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

	// mutex keeps a fold from running during a request of the supervisor.
	mutex  sync.Mutex
	limits inspection.Limits
	// spent counts the bytes saved. Files that can be rebuilt are counted separately, so that they never crowd out the rest.
	spent map[bool]int64
	// blobs has each blob that was made, and whether a row refers to it.
	blobs map[string]bool
	// earlierVersions has the earlier versions of the files that the host runs.
	earlierVersions map[where][]change.State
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
		spent: map[bool]int64{}, blobs: map[string]bool{}, earlierVersions: map[where][]change.State{}, ignores: map[int]*snapshot.Ignores{}, replay: newReplay(),
	}, nil
}

// Serve answers the supervisor until it disconnects. Git objects that are newer than started do not count as the user's.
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
			answer.State = k.storeRefused(question.Text)
		}
	}
	if err != nil {
		answer.Kind, answer.Text = journal.Refused, err.Error()
	}
	return answer
}

// save copies a file into the store, if it is still as the sandbox left it. Otherwise the state keeps only the file's size and
// time.
func (k *Keeper) save(at where, state change.State) change.State {
	_ = beneath.At(k.roots[at.tree], at.path, beneath.Reading, func(dir *beneath.Dir, name string) error {
		file, err := dir.OpenFile(name)
		if err != nil {
			return err
		}
		defer file.Close()
		if _, err := checkUnchanged(file, state); err != nil {
			return err
		}
		sum, _, err := k.store.Add(io.LimitReader(file, state.Size))
		if stat, changed := checkUnchanged(file, state); err == nil && changed == nil {
			state.Sum, state.UID, state.GID = sum, stat.Uid, stat.Gid
		}
		return err
	})
	return state
}

// holds reports whether a file on the host already has this content. It answers only for a tracked file, so that a sandbox
// cannot test guesses at a file that git has never seen.
func (k *Keeper) holds(file journal.Entry) bool {
	root := k.roots[file.Tree]
	content, err := beneath.ReadFile(root, file.Path, journal.MaxVetted)
	_, within := project.Repository(root, file.Path)
	tree := project.Guard{Root: filepath.Join(root, strings.TrimSuffix(file.Path, within))}
	now, _ := snapshot.Look(root, file.Path)
	return err == nil && tree.Tracks(within) && string(content) == file.Text && (now.Mode^file.State.Mode)&0o100 == 0
}

// storeRefused stores refused content, for the quarantine.
func (k *Keeper) storeRefused(content string) (state change.State) {
	if k.spent[true] += int64(len(content)); k.spent[true] <= k.limits.Budget {
		state.Sum, state.Size, _ = k.store.Add(strings.NewReader(content))
	}
	return state
}
