package schedule

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/base/names"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/address"
	"github.com/spore/spore/pkg/protocol/scheduledir"
)

const (
	// Suffix is the extension of a schedule's file.
	Suffix = ".cmk"
	// MaxFiles is how many entries the directory may have.
	MaxFiles = 1000
	// MaxSize is the limit on a file.
	MaxSize = 64 * units.KB
)

// Workspace gives the absolute path of an entry of a spore's directory.
type Workspace interface{ Path(parts ...string) string }

// File is one entry of the directory.
type File struct {
	Name string `json:"name"`
	// Schedule is nil if the file cannot be read as one.
	*Schedule
	Changed time.Time `json:"changed,omitzero"`
	// Problem, if set, is why the schedule will not run.
	Problem *fault.Error `json:"problem,omitempty"`

	digest string
}

// ReadDir returns a workspace's schedules, sorted by name. It skips only what editors leave behind. Any other entry that is
// not a schedule is returned with its Problem.
func ReadDir(workspaceDir string) (files []File, err error) {
	path := filepath.Join(workspaceDir, scheduledir.Name)
	dir, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, textfile.OpenError(path, err)
	}
	defer dir.Close()
	entries, _ := dir.Readdirnames(MaxFiles + 1)
	if len(entries) > MaxFiles {
		return nil, fault.New(fault.TooLarge, "%s has more than %d entries", path, MaxFiles).Hint("remove those that are done")
	}
	slices.Sort(entries)
	for _, entry := range entries {
		if !strings.HasPrefix(entry, ".") && !strings.HasPrefix(entry, "#") && !strings.HasSuffix(entry, "~") {
			file := File{Name: strings.TrimSuffix(entry, Suffix)}
			file.Problem = fault.From(file.read(filepath.Join(path, entry)), fault.BadSchedule)
			files = append(files, file)
		}
	}
	return files, nil
}

func (f *File) read(path string) error {
	if err := checkFileName(path); err != nil {
		return err
	}
	// An agent may have made the entry, so a link is never followed.
	file, info, err := beneath.OpenFile(filepath.Dir(path), filepath.Base(path), os.O_RDONLY, beneath.NoLinks)
	if errors.Is(err, syscall.ELOOP) || errors.Is(err, beneath.ErrNotRegular) {
		return fault.New(fault.BadSchedule, "%s is not a regular file", path).Hint("put the schedule itself there, and no link to it")
	} else if err != nil {
		return textfile.OpenError(path, err)
	}
	defer file.Close()
	text, err := textfile.ReadAll(path, file, MaxSize)
	if err == nil {
		f.Changed, f.digest = info.ModTime(), digest(text)
		f.Schedule, err = Parse(path, text)
	}
	return err
}

func checkFileName(path string) error {
	name, suffixed := strings.CutSuffix(filepath.Base(path), Suffix)
	if !suffixed || names.Check(name) != nil {
		return fault.New(fault.BadSchedule, "%.200q is not the name of a schedule's file", path).
			Hint("name it NAME%s, where NAME is a letter and then letters, digits, - or _", Suffix)
	}
	return nil
}

func digest(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

// ByOwner reports whether the file is certain not to have been written by an agent. That is so if agents never had write
// access to the directory, or if the file still has the digest that Install saved.
func (f File) ByOwner(ws Workspace) bool {
	if _, err := os.Lstat(ws.Path(scheduledir.Seals, scheduledir.LentMark)); errors.Is(err, fs.ErrNotExist) {
		return true
	}
	seal, err := os.ReadFile(ws.Path(scheduledir.Seals, f.Name))
	return err == nil && string(seal) == f.digest
}

// TrustedRoute returns the file's route. Unless the file is the owner's, each address is marked address.Ruled, so that the
// agent's restrictions apply to it.
func (f File) TrustedRoute(ws Workspace) address.Route { return f.trusted(ws, f.Route) }

// TrustedPing is like TrustedRoute, for the file's ping addresses.
func (f File) TrustedPing(ws Workspace) address.List {
	return f.trusted(ws, address.Route{To: f.Ping}).To
}

func (f File) trusted(ws Workspace, route address.Route) address.Route {
	if len(route.All()) == 0 || f.ByOwner(ws) {
		return route
	}
	return route.Map(func(to string) string { return address.Ruled + to })
}

// Install writes the owner's schedule, and saves its digest for ByOwner. Installing the same text again leaves the file
// untouched, so a slot that is due stays due.
func Install(ws Workspace, name string, text []byte) error {
	if err := errors.Join(os.MkdirAll(ws.Path(scheduledir.Seals), 0o755), os.MkdirAll(ws.Path(scheduledir.Name), 0o755)); err != nil {
		return err
	}
	if err := atomicfile.Replace(ws.Path(scheduledir.Seals, name), []byte(digest(text)), 0o644); err != nil {
		return err
	}
	path := ws.Path(scheduledir.Name, name+Suffix)
	if present := (File{}); present.read(path) == nil && present.digest == digest(text) {
		return nil
	}
	// The text is staged out of the agent's reach, and arrives with exactly its mode.
	staged := ws.Path(scheduledir.Seals, "."+name+Suffix)
	if err := atomicfile.Replace(staged, text, 0o644); err != nil {
		return err
	}
	return atomicfile.Move(staged, path, atomicfile.Overwrite)
}

// StartOver sets every schedule's modification time to now. Otherwise a new record, which knows of no past slots, would run
// one again.
func StartOver(ws Workspace) {
	files, _ := ReadDir(ws.Path())
	for _, f := range files {
		if f.Problem == nil {
			_ = unix.Lutimes(ws.Path(scheduledir.Name, f.Name+Suffix), nil)
		}
	}
}

// Remove deletes a schedule, or a misnamed entry. The error for a missing one is fs.ErrNotExist.
func Remove(ws Workspace, name string) error {
	if name != filepath.Base(name) || strings.HasPrefix(name, ".") {
		return names.Check(name)
	}
	_ = os.Remove(ws.Path(scheduledir.Seals, strings.TrimSuffix(name, Suffix)))
	err := os.Remove(ws.Path(scheduledir.Name, name+Suffix))
	if errors.Is(err, fs.ErrNotExist) {
		return os.Remove(ws.Path(scheduledir.Name, name))
	}
	return err
}
