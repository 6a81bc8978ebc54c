// Package backup packs a spore or a whole machine into an archive, and restores one.
package backup

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/archive"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/sandbox"
)

// Result is what went into an archive.
type Result struct {
	// Name is set for the backup of one spore. Spores is the number of spores in the backup of a machine.
	Name    string             `json:"name,omitempty"`
	Spores  int                `json:"spores,omitempty"`
	Path    string             `json:"path,omitempty"`
	Files   int64              `json:"files"`
	Bytes   int64              `json:"bytes"`
	Omitted []archive.Omission `json:"omitted,omitempty"`
}

// Write writes a spore's workspace as a gzipped tar. A turn may be running, because the record is copied as a snapshot. The
// only data from outside the workspace is in tiesFile, which contains no key.
func Write(cfg *config.Config, name string, to io.Writer) (Result, error) {
	ws, err := lookup.Workspace(cfg, name)
	if err != nil {
		return Result{}, err
	}
	if shared := ws.Shared(); shared != ws {
		return Result{}, fault.New(fault.Usage, "%s is a conversation, and shares the files of %s", ws.Name, shared.Name).Hint("spore backup %s holds all of its conversations", shared.Name)
	}
	scratch, err := scaffold.Stage(filepath.Dir(ws.Dir))
	if err != nil {
		return Result{}, err
	}
	defer func() { _ = sandbox.RemoveTree(scratch.Dir) }()
	packed, err := archive.NewWriter(to, ws.Name)
	if err != nil {
		return Result{}, err
	}
	p := &packer{Writer: packed, scratch: scratch.Dir}
	if err := p.packSpore(ws, "."); err != nil {
		return Result{}, err
	}
	tied, err := tiesOf(cfg, ws)
	if err != nil {
		_ = p.Unreadable(config.HooksFile, err)
	}
	text, _ := json.Marshal(tied)
	err = errors.Join(p.AddText(tiesFile, text, 0o600), p.Close())
	return Result{Name: ws.Name, Files: p.Files, Bytes: p.Bytes, Omitted: p.Omitted}, err
}

// packer puts workspaces into an archive.
type packer struct {
	*archive.Writer
	// scratch holds the snapshots of one spore's records.
	scratch string
	// whole is set for the backup of a whole machine.
	whole bool
	// redacted are the schedules whose URLs are packed without their tokens, as paths from the home.
	redacted []string
}

// packSpore packs a spore and its conversations under a directory of the archive.
func (p *packer) packSpore(ws workspace.Workspace, under string) error {
	nested, err := ws.Nested()
	if err != nil {
		return err
	}
	var urls []string
	if p.whole {
		urls = p.hideInSchedules(ws, under)
	}
	// Snapshot the records first, so that every file that they mention already exists when the files are packed.
	snapshots, all := map[string]string{}, append([]workspace.Workspace{ws}, nested...)
	for _, each := range all {
		dir, err := os.MkdirTemp(p.scratch, "")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(dir) }()
		if snapshots[each.Name], err = p.snapshot(each, dir, urls); err != nil {
			return err
		}
	}
	for _, each := range all {
		within, _ := filepath.Rel(ws.Dir, each.Dir)
		if err := p.packWorkspace(each, filepath.Join(under, within), snapshots[each.Name]); err != nil {
			return err
		}
	}
	return nil
}

// snapshot copies a record into dir. In the backup of a machine, a damaged record is replaced by an empty one, so that the
// spore's files and the other spores are still backed up.
func (p *packer) snapshot(ws workspace.Workspace, dir string, urls []string) (path string, err error) {
	stand := workspace.Workspace{Dir: dir}
	path = stand.Path(workspace.State)
	opened, err := record.Open(ws)
	if err == nil {
		defer opened.Close()
		if err = opened.CopyTo(path); err == nil && p.whole {
			path, err = hideInRecord(opened, path, urls)
		}
	}
	if _, gone := os.Lstat(ws.Dir); gone != nil {
		return path, nil // it has been removed meanwhile, and will not be packed
	}
	if !p.whole || !fault.Is(err, fault.DatabaseUnreadable) {
		return path, err
	}
	_ = p.Unreadable(filepath.Join(ws.Name, workspace.State), fault.New(fault.DatabaseUnreadable, "the backup has an empty record in its place: %v", err))
	path = stand.Path(workspace.State)
	_ = os.Remove(path)
	return path, record.Create(stand)
}

// belongsInBackup reports whether a workspace entry that is hidden from the agent belongs in a backup. A spore's permissions, and the
// name of the spore that a conversation belongs to, are valid only on their own machine. So only the backup of a whole
// machine keeps them.
func belongsInBackup(entry string, whole bool) bool {
	return slices.Contains([]string{workspace.State, workspace.SettingFile, workspace.ChoiceFile, workspace.Changes}, entry) ||
		whole && (entry == workspace.PermissionFile || entry == workspace.LeadFile)
}

func (p *packer) packWorkspace(ws workspace.Workspace, within, snapshot string) error {
	entries, err := os.ReadDir(ws.Dir)
	if err != nil {
		return p.Unreadable(within, err)
	}
	if err := p.AddDirs(within); err != nil {
		return err
	}
	if err := p.Add(filepath.Join(within, workspace.State), snapshot); err != nil {
		return err
	}
	for _, entry := range entries {
		name, source := entry.Name(), filepath.Join(ws.Dir, entry.Name())
		switch link := entry.Type()&fs.ModeSymlink != 0; {
		case name == workspace.State, name == tiesFile, workspace.Hidden(name) && !belongsInBackup(name, p.whole):
			continue
		case name == workspace.ChoiceFile && !p.whole && ws.Lead() != ws.Shared(): // a conversation with its own workspace is restored as a separate spore
			continue
		case link && name == workspace.Definition:
			// Follow this link: only the user can have made it, and a spore cannot work without its definition.
			if source, err = filepath.EvalSymlinks(source); err != nil {
				return err
			}
		case link:
			_ = p.Omit(filepath.Join(within, name), "it is a link at the top of the workspace")
			continue
		}
		if err := p.Add(filepath.Join(within, name), source); err != nil {
			return err
		}
	}
	return nil
}

// WriteFile is like Write, but writes to a file. Only its owner can read the file, and it appears only once it is complete.
func WriteFile(cfg *config.Config, name, path string, replace bool) (Result, error) {
	ws, err := lookup.Workspace(cfg, name)
	if err != nil {
		return Result{}, err
	}
	return writeFile(path, replace, []workspace.Workspace{ws}, func(to io.Writer) (Result, error) { return Write(cfg, name, to) })
}

// WriteAllFile is like WriteAll, but writes to a file as WriteFile does.
func WriteAllFile(cfg *config.Config, path string, replace bool) (Result, error) {
	held, err := lookup.All(cfg, true)
	if err != nil {
		return Result{}, err
	}
	configDir, _ := filepath.EvalSymlinks(cfg.Dir)
	return writeFile(path, replace, append(held, workspace.Workspace{Dir: configDir}), func(to io.Writer) (Result, error) { return WriteAll(cfg, to) })
}

func writeFile(path string, replace bool, held []workspace.Workspace, write func(io.Writer) (Result, error)) (done Result, err error) {
	if path, err = filepath.Abs(path); err != nil {
		return done, err
	}
	parent, _ := filepath.EvalSymlinks(filepath.Dir(path))
	if slices.ContainsFunc(held, func(ws workspace.Workspace) bool { return ws.Dir != "" && strings.HasPrefix(parent+"/", ws.Dir+"/") }) {
		return done, fault.New(fault.Usage, "%s is inside the workspace or the configuration that it would hold", path).Hint("name a file elsewhere")
	}
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return done, fault.New(fault.Usage, "%s is not a regular file", path).Hint("name a file, or - for stdout")
	} else if err == nil && !replace {
		return done, fault.New(fault.Exists, "%s already exists", path).Hint("--force replaces it")
	}
	err = atomicfile.ReplaceWith(path, 0o600, func(to io.Writer) (err error) {
		done, err = write(to)
		return err
	})
	done.Path = path
	return done, err
}
