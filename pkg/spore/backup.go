package spore

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/archive"
	"github.com/spore/spore/pkg/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/frontmatter"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/textfile"
	"github.com/spore/spore/pkg/workspace"
)

// BackedUp is what went into an archive.
type BackedUp struct {
	Name    string             `json:"name"`
	Path    string             `json:"path,omitempty"`
	Files   int64              `json:"files"`
	Bytes   int64              `json:"bytes"`
	Omitted []archive.Omission `json:"omitted,omitempty"`
}

// Backup writes a spore's workspace as a gzipped tar. A turn may be running: the record is a snapshot of
// one moment. Nothing from outside the workspace goes in, so no key does.
func (h *Host) Backup(name string, to io.Writer) (BackedUp, error) {
	ws, err := h.Workspace(name)
	if err != nil {
		return BackedUp{}, err
	}
	scratch, err := stage(filepath.Dir(ws.Dir))
	if err != nil {
		return BackedUp{}, err
	}
	defer func() { _ = removeTree(scratch.Dir) }()
	// The record is taken first, so that every file that it mentions is already there to be packed.
	opened, err := record.Open(ws)
	if err != nil {
		return BackedUp{}, err
	}
	err = opened.CopyTo(scratch.Path(workspace.State))
	if opened.Close(); err != nil {
		return BackedUp{}, err
	}
	packed, err := archive.NewWriter(to, ws.Name)
	if err == nil {
		err = errors.Join(packWorkspace(packed, ws, scratch.Path(workspace.State)), packed.Close())
	}
	return BackedUp{Name: ws.Name, Files: packed.Files, Bytes: packed.Bytes, Omitted: packed.Omitted}, err
}

func packWorkspace(packed *archive.Writer, ws workspace.Workspace, snapshot string) error {
	entries, err := os.ReadDir(ws.Dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name, source := entry.Name(), ws.Path(entry.Name())
		switch link := entry.Type()&fs.ModeSymlink != 0; {
		case name == workspace.State:
			source = snapshot
		case workspace.Hidden(name) && name != workspace.SettingFile && name != workspace.Changes:
			continue
		case link && name == workspace.Definition:
			// Only the user can have made this link, and a spore is nothing without its target.
			if source, err = filepath.EvalSymlinks(source); err != nil {
				return err
			}
		case link:
			_ = packed.Omit(name, "it is a link at the top of the workspace")
			continue
		}
		if err := packed.Add(name, source); err != nil {
			return err
		}
	}
	return nil
}

// BackupFile is Backup to a file that only its owner can read, and that appears only once it is whole.
func (h *Host) BackupFile(name, path string, replace bool) (done BackedUp, err error) {
	ws, err := h.Workspace(name)
	if err != nil {
		return done, err
	}
	if path, err = filepath.Abs(path); err != nil {
		return done, err
	}
	if parent, _ := filepath.EvalSymlinks(filepath.Dir(path)); strings.HasPrefix(parent+"/", ws.Dir+"/") {
		return done, fault.New(fault.Usage, "%s is inside the workspace that it would hold", path).Hint("name a file elsewhere")
	}
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return done, fault.New(fault.Usage, "%s is not a regular file", path).Hint("name a file, or - for stdout")
	} else if err == nil && !replace {
		return done, fault.New(fault.Exists, "%s already exists", path).Hint("--force replaces it")
	}
	err = textfile.ReplaceWith(path, 0o600, func(to io.Writer) (err error) {
		done, err = h.Backup(name, to)
		return err
	})
	done.Path = path
	return done, err
}

// Restore makes a spore from an archive, under the given name or else the one that it had. It never
// replaces a spore, and if it fails it leaves nothing.
func (h *Host) Restore(from io.Reader, name string) (Defined, error) {
	if name != "" {
		if err := h.refuseTaken(name); err != nil {
			return Defined{}, err
		}
	}
	var model string
	ws, err := h.install(func(staged workspace.Workspace) (string, error) {
		free, err := freeSpace(staged.Dir)
		if err != nil {
			return "", err
		}
		top, err := archive.Unpack(from, staged.Dir, free-h.Config.FreeFloor)
		if err != nil {
			return "", err
		}
		name = cmp.Or(name, top)
		if err := adoptRecord(staged); err != nil {
			return "", fault.New(archive.Invalid, "the archive's %s cannot be used: %s", workspace.State, strings.ReplaceAll(err.Error(), staged.Dir+"/", ""))
		}
		if err := h.refuseTaken(name); err != nil {
			return "", err
		}
		model, err = adoptFiles(staged, name)
		return name, err
	})
	if err != nil {
		return Defined{}, err
	}
	return h.defined(ws, model, false), nil
}

func (h *Host) refuseTaken(name string) error {
	if err := workspace.CheckName(name); err != nil {
		return err
	}
	if _, err := h.Workspace(name); err == nil {
		return fault.New(fault.Exists, "%s already exists", name).Hint("give another name after the file, or remove it first")
	}
	return nil
}

func adoptRecord(staged workspace.Workspace) error {
	if info, err := os.Lstat(staged.Path(workspace.State)); err != nil || !info.Mode().IsRegular() {
		return errors.New("there is none, so this is not a spore's backup")
	}
	entries, err := os.ReadDir(staged.Dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if name := entry.Name(); workspace.Hidden(name) && name != workspace.State && name != workspace.SettingFile && (name != workspace.Changes || !entry.IsDir()) {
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

// adoptFiles takes PATH from the caller: the archive's is another machine's, and PATH decides what a sandbox can read.
func adoptFiles(staged workspace.Workspace, name string) (model string, err error) {
	path := staged.Path(workspace.Definition)
	text, err := textfile.Read(path, frontmatter.MaxSize)
	if err != nil {
		return "", fault.New(archive.Invalid, "the archive has no readable %s", workspace.Definition)
	}
	// A definition that was broken when it was packed comes back as it was.
	if d, err := definition.Parse(path, text); err == nil && d.Name != name {
		if text, err = frontmatter.Set(path, text, "name", name); err != nil {
			return "", err
		}
	}
	settings, _ := staged.Settings()
	return writtenModel(path, text), errors.Join(
		textfile.Replace(path, text, 0o644),
		textfile.Replace(staged.Path(workspace.SettingFile), encodeSettings(callerPath(), settings.Sporangium), 0o600),
		staged.Prepare(), syncFilesystem(staged.Dir))
}

// syncFilesystem is one wait for many files.
func syncFilesystem(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer file.Close()
	return unix.Syncfs(int(file.Fd()))
}

// freeSpace is what can still be written where dir is or, if it is not there yet, would be.
func freeSpace(dir string) (int64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	if errors.Is(err, fs.ErrNotExist) && dir != "/" {
		return freeSpace(filepath.Dir(dir))
	}
	return int64(stat.Bavail) * stat.Frsize, err
}
