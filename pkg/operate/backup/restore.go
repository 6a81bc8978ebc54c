package backup

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/names"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/choice"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/archive"
	"github.com/spore/spore/pkg/operate/health"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/sandbox"
)

// Restored says what was restored from an archive, and what was not.
type Restored struct {
	// Defined is the restored spore. For the archive of a whole machine, Machine is set instead, and Spores names the spores
	// that were added.
	*scaffold.Defined
	Machine bool     `json:"machine,omitempty"`
	Spores  []string `json:"spores,omitempty"`
	// Hooks are the hooks that were restored with a single spore.
	Hooks []string `json:"hooks,omitempty"`
	// Skipped is what a machine's archive holds and was not restored. Missing is what a person must still supply.
	Skipped []*fault.Error `json:"skipped,omitempty"`
	Missing []*fault.Error `json:"missing,omitempty"`
	// lacking has the variables and the secrets that Missing names already, as they appear in a message. A secret is in quotes.
	lacking []string
}

func (r *Restored) addMissing(what *fault.Error) {
	if !slices.ContainsFunc(r.Missing, func(named *fault.Error) bool { return named.Message == what.Message }) {
		r.Missing = append(r.Missing, what)
	}
}

// addProblems adds to Missing what keeps the restored spores from working here. It leaves out past events in their records.
func (r *Restored) addProblems(report health.Report) {
	problems := report.Problems()
	for _, f := range problems {
		// Otherwise an address's missing secret would be reported again for each schedule that uses the address.
		follows := func(cause health.Finding) bool {
			return cause.Spore == "" && strings.HasSuffix(f.Message, ": "+cause.Message)
		}
		switch {
		case slices.ContainsFunc(strings.Fields(f.Message), func(word string) bool { return slices.Contains(r.lacking, word) }):
		case r.Machine && slices.ContainsFunc(problems, follows):
		case !f.At.IsZero() || r.Defined != nil && r.NotReady != nil && r.NotReady.Message == f.Message:
		case r.Machine && f.Spore != "" && f.Type != fault.MissingKey:
			r.addMissing(fault.New(f.Type, "%s: %s", f.Spore, f.Message).Hint("%s", f.Next))
		default:
			r.addMissing(f.Error)
		}
	}
}

// Restore makes a spore from an archive. If name is empty, the spore keeps the name that it had. Restore never replaces a
// spore, and leaves nothing behind if it fails. From the archive of a whole machine, it adds all that this machine lacks.
func Restore(cfg *config.Config, from io.Reader, name string) (r Restored, err error) {
	if name != "" {
		if err := refuseTaken(cfg, name); err != nil {
			return r, err
		}
	}
	staged, err := scaffold.Stage(cfg.Home)
	if err != nil {
		return r, err
	}
	defer func() { _ = sandbox.RemoveTree(staged.Dir) }()
	top, err := archive.Unpack(from, staged.Dir, workspace.FreeSpace(staged.Dir)-cfg.FreeFloor)
	switch {
	case err != nil:
		return r, err
	case top == machineTop && name != "":
		return r, fault.New(fault.Usage, "this is the backup of a whole machine, which takes no name").Hint("restore it without one; it replaces nothing")
	case top == machineTop:
		return restoreMachine(cfg, staged.Dir)
	}
	tied, err := readTies(staged.Path(tiesFile))
	if err != nil {
		return r, err
	}
	ws, model, err := install(cfg, staged, cfg.Home, cmp.Or(name, top), false)
	if err != nil {
		return r, err
	}
	r.Defined = new(scaffold.Describe(cfg, ws, model, false))
	r.restoreTies(cfg, tied, top, ws.Name)
	r.addProblems(health.CheckSpore(cfg, ws, health.Plans))
	return r, nil
}

// install checks an unpacked workspace, and moves it under parent. whole is set if it comes from a machine's archive.
func install(cfg *config.Config, staged workspace.Workspace, parent, name string, whole bool) (ws workspace.Workspace, model string, err error) {
	if err = adoptRecord(staged, whole); err == nil {
		err = adoptConversations(staged)
	}
	if err != nil {
		return ws, "", fault.New(fault.BadArchive, "the archive's %s cannot be used: %s", workspace.State, strings.ReplaceAll(err.Error(), staged.Dir+"/", ""))
	}
	if err := refuseTaken(cfg, name); err != nil {
		return ws, "", err
	}
	if model, err = adoptFiles(staged, name); err == nil && !whole { // restoreMachine has already synced all the files
		err = syncFilesystem(staged.Dir)
	}
	if err == nil {
		ws, err = scaffold.Place(cfg, staged, parent, name)
	}
	if err != nil {
		return ws, "", err
	}
	nested, err := ws.Nested()
	for _, conversation := range nested {
		_ = choice.Follow(conversation) // if this fails, the conversation's first turn reports why
		err = errors.Join(err, conversation.Prepare(), scaffold.PrepareRecord(conversation))
	}
	return ws, model, err
}

func refuseTaken(cfg *config.Config, name string) error {
	if err := names.Check(name); err != nil {
		return err
	}
	if _, err := lookup.Workspace(cfg, name); err == nil {
		return fault.New(fault.Exists, "%s already exists", name).Hint("give another name after the file, or remove it first")
	}
	return nil
}

// adoptConversations removes from each unpacked conversation whatever a backup would not contain. It also removes the
// conversation's copy of the definition, which install writes again.
func adoptConversations(staged workspace.Workspace) error {
	dirs, _ := os.ReadDir(staged.Path(workspace.Conversations))
	for _, dir := range dirs {
		if !dir.IsDir() {
			return errors.New(dir.Name() + " is not a conversation")
		}
		conversation := workspace.Workspace{Dir: staged.Path(workspace.Conversations, dir.Name())}
		entries, err := os.ReadDir(conversation.Dir)
		for _, entry := range entries {
			if name := entry.Name(); name == workspace.Definition || !workspace.PerConversation(name) || entry.Type()&fs.ModeSymlink != 0 {
				err = cmp.Or(err, os.RemoveAll(conversation.Path(name)))
			}
		}
		if err = cmp.Or(err, adoptRecord(conversation, false)); err != nil {
			return err
		}
	}
	return nil
}

func adoptRecord(staged workspace.Workspace, whole bool) error {
	if info, err := os.Lstat(staged.Path(workspace.State)); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return errors.New("there is none, so this is not a spore's backup")
	}
	entries, err := os.ReadDir(staged.Dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := entry.Name()
		wantsDir := name == workspace.Changes || name == workspace.Conversations
		belongs := !workspace.Hidden(name) || entry.IsDir() == wantsDir && (wantsDir || belongsInBackup(name, whole))
		if !belongs || name == tiesFile || entry.Type()&fs.ModeSymlink != 0 {
			if err := os.RemoveAll(staged.Path(name)); err != nil {
				return err
			}
		}
	}
	opened, err := record.Open(staged)
	if err != nil {
		return err
	}
	defer opened.Close()
	return opened.Adopt()
}

// adoptFiles gives an unpacked spore its new name and the caller's PATH. The archive's PATH is not trusted: it comes from
// another machine, and PATH decides what a sandbox can read.
func adoptFiles(staged workspace.Workspace, name string) (model string, err error) {
	path := staged.Path(workspace.Definition)
	text, err := textfile.Read(path, frontmatter.MaxSize)
	if err != nil {
		return "", fault.New(fault.BadArchive, "the archive has no readable %s", workspace.Definition)
	}
	// A definition that was broken when it was packed comes back as it was.
	if d, err := definition.Parse(path, text); err == nil && d.Name != name {
		if text, err = frontmatter.Set(path, text, "name", name); err != nil {
			return "", err
		}
	}
	settings, _ := staged.Settings()
	settings.Path = scaffold.CallerPath()
	encoded, _ := json.Marshal(settings)
	return scaffold.WrittenModel(path, text), errors.Join(
		atomicfile.Replace(path, text, 0o644),
		atomicfile.Replace(staged.Path(workspace.SettingFile), encoded, 0o600),
		staged.Prepare())
}

// syncFilesystem syncs many files with one call, which is faster than syncing each.
func syncFilesystem(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer file.Close()
	return unix.Syncfs(int(file.Fd()))
}
