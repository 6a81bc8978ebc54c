// Package workspace is the layout of a spore's directory, and its lock.
package workspace

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/base/names"
	"github.com/spore/spore/pkg/fault"
)

// The entries of a workspace.
const (
	Definition  = "spore.cmk"
	Reference   = "reference.md"
	State       = "state.sqlite"
	MemoryIndex = "memory.sqlite"
	NoteVectors = MemoryIndex + ".notes"
	LockFile    = "lock"
	BellFile    = "bell"
	SummaryFile = "summary.cache"
	DutyLocks   = "duties.lock"
	JobLocks    = "jobs.lock"
	SettingFile = "settings.json"
	Out         = "spore.out"
	Err         = "spore.err"
	Calls       = "calls"
	Attachments = "inbox.d"
	Data        = "data"
	Home        = "home"
	Precursors  = "precursors"
)

// The entries of the directory that holds the workspaces. No spore's name begins with a dot.
const (
	// OneOffs holds the workspaces of `spore run`.
	OneOffs = ".runs"
	// homeBell rings whenever any workspace's bell rings.
	homeBell = ".bell"
)

// Workspace is where one spore lives, or one of its conversations.
type Workspace struct {
	Name string
	Dir  string
	// Home is the directory of all workspaces. It is empty for a workspace that is still being made.
	Home string
}

// Path is the absolute path of an entry. For a conversation, an entry that is not PerConversation is its spore's.
func (w Workspace) Path(parts ...string) string {
	path := filepath.Join(parts...)
	if shared := w.Shared(); shared != w {
		if entry, _, _ := strings.Cut(path, "/"); !PerConversation(entry) {
			return filepath.Join(shared.Dir, path)
		}
	}
	return filepath.Join(w.Dir, path)
}

// IsOneOff reports whether this is the workspace of a `spore run`.
func (w Workspace) IsOneOff() bool { return filepath.Base(filepath.Dir(w.Dir)) == OneOffs }

// BatchPrefix begins the name of every one-off that holds a batch.
const BatchPrefix = "batch-"

// IsBatch reports whether this is the record of a batch.
func (w Workspace) IsBatch() bool { return w.IsOneOff() && strings.HasPrefix(w.Name, BatchPrefix) }

// HomeBell is the path of the bell that rings for every spore under home.
func HomeBell(home string) string { return filepath.Join(home, homeBell) }

// Hidden reports whether an entry is hidden from the agent. Locks are hidden too, because read access is enough to take one.
func Hidden(entry string) bool {
	switch entry {
	case LockFile, attendanceFile, BellFile, SummaryFile, DutyLocks, JobLocks, PermissionFile, SettingFile, Changes, Caches, ShellFile, Journals, LeadFile, ChoiceFile, Conversations, Out, Err:
		return true
	}
	return strings.HasPrefix(entry, State) || strings.HasPrefix(entry, MemoryIndex)
}

// Find returns an existing spore, or its conversation for SPORE@NAME. The spore "." is the one that holds the current directory.
func Find(home, name string) (Workspace, error) {
	if spore, conversation := Split(name); conversation != "" {
		found, err := Find(home, spore)
		if err != nil {
			return found, err
		}
		return found.Conversation(conversation)
	}
	if name == "." {
		return here(home)
	}
	if err := names.Check(name); err != nil {
		return Workspace{}, err
	}
	for _, parent := range []string{home, filepath.Join(home, OneOffs)} {
		if found, err := at(home, parent, name); !errors.Is(err, fs.ErrNotExist) {
			return found, err
		}
	}
	return Workspace{}, fault.New(fault.UnknownSpore, "no spore named %s in %s", name, home).Hint("spore ls lists them, and spore define %s makes one", name)
}

// at resolves links, since a sandbox has the workspace at its real path.
func at(home, parent, name string) (Workspace, error) {
	dir, err := filepath.EvalSymlinks(filepath.Join(parent, name))
	if err == nil {
		err = lookForRecord(dir)
	}
	return Workspace{Name: name, Dir: dir, Home: home}, err
}

// lookForRecord also accepts the bell of a record that has been deleted, so that its spore shows as broken and does not vanish.
func lookForRecord(dir string) error {
	_, err := os.Lstat(filepath.Join(dir, State))
	if errors.Is(err, fs.ErrNotExist) {
		_, err = os.Lstat(filepath.Join(dir, BellFile))
	}
	return err
}

// here finds the spore of the current directory from the path alone. It ignores the content, since an agent can make one of its
// own directories look like a workspace.
func here(home string) (Workspace, error) {
	cwd, err := os.Getwd()
	if err == nil {
		cwd, err = filepath.EvalSymlinks(cwd)
	}
	if err != nil {
		return Workspace{}, err
	}
	for dir := cwd; dir != "/"; dir = filepath.Dir(dir) {
		if found, err := Find(home, filepath.Base(dir)); err == nil && found.Dir == dir {
			return found, nil
		}
	}
	return Workspace{}, fault.New(fault.UnknownSpore, "%s is not in a spore's workspace, or in a project that a plain spore here has set up", cwd).
		Hint("give the spore's name, which spore ls shows")
}

// List returns the spores under home, by name.
func List(home string) ([]Workspace, error) { return list(home, home) }

// ListOneOffs returns the workspaces of `spore run`, oldest first.
func ListOneOffs(home string) ([]Workspace, error) { return list(home, filepath.Join(home, OneOffs)) }

func list(home, parent string) ([]Workspace, error) {
	parent, err := filepath.EvalSymlinks(parent)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(parent)
	var all []Workspace
	for _, entry := range entries {
		if names.Check(entry.Name()) != nil {
			continue
		}
		found := Workspace{Name: entry.Name(), Dir: filepath.Join(parent, entry.Name()), Home: home}
		var missing error
		if entry.IsDir() {
			missing = lookForRecord(found.Dir)
		} else {
			found, missing = at(home, parent, entry.Name())
		}
		if missing == nil {
			all = append(all, found)
		}
	}
	return all, err
}

// Prepare makes the directories that every workspace has.
func (w Workspace) Prepare() error {
	for _, dir := range []string{Data, Home, Precursors, Calls, Attachments} {
		if err := os.Mkdir(w.Path(dir), 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// Settings is what a workspace remembers of the machine that it was defined on.
type Settings struct {
	// Path is the search path at the time of `define`, so that a timer's turn finds the same programs as a shell's.
	Path       []string `json:"path"`
	Sporangium string   `json:"sporangium,omitempty"`
	// Budget is set for a one-off run of spore-spawn.
	Budget Budget `json:"budget,omitzero"`
}

// Budget is a hard limit that all runs which give its name share.
type Budget struct {
	Name string       `json:"name"`
	Cost money.Micros `json:"cost"`
}

// Settings reads the workspace's settings.
func (w Workspace) Settings() (Settings, error) {
	var settings Settings
	text, err := os.ReadFile(w.Path(SettingFile))
	if err == nil {
		err = json.Unmarshal(text, &settings)
	}
	if err != nil {
		return settings, fault.New(fault.Usage, "cannot read %s: %w", w.Path(SettingFile), err).Hint("spore remake %s writes it again", w.Name)
	}
	return settings, nil
}
