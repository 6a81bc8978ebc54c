package project

import (
	"bytes"
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/config/hostdir"
)

// runLater is a file or a link that the host would act on.
type runLater struct {
	stat    unix.Stat_t
	content []byte
	inGit   bool
	// recalled is what a dead runner knew of it.
	recalled Known
}

func (r runLater) isLink() bool { return r.stat.Mode&unix.S_IFMT == unix.S_IFLNK }
func (r runLater) whole() bool  { return r.stat.Size == int64(len(r.content)) }

// Pen is where a sweep puts what it catches.
type Pen struct {
	Dir string
	// Until, if set, spares a file that changed after that Unix nanosecond.
	Until int64
}

// Caught is a file in quarantine.
type Caught struct {
	// Path is where it was, below the root, and To is where it is.
	Path, To string
}

// Known is a run-later file that a sweep left in place, as it is noted down in case the runner dies.
type Known struct {
	Mode, UID, GID uint32
	Size           int64
	Content        []byte
	// Sealed is its inode, if the sandbox cannot write to that.
	Sealed uint64
	// Hidden means that it holds a secret, and so has no Content.
	Hidden bool
}

// Known returns, by path, what the last sweep left in place.
func (g *Guard) Known() map[string]Known {
	all := map[string]Known{}
	for path, file := range g.known {
		known := Known{Mode: file.stat.Mode, UID: file.stat.Uid, GID: file.stat.Gid, Size: file.stat.Size, Hidden: g.IsHidden(path)}
		if !known.Hidden {
			known.Content = file.content
		}
		if g.sealed(path) {
			known.Sealed = file.stat.Ino
		}
		all[path] = known
	}
	return all
}

// Recall has the next sweep compare with what another guard knew.
func (g *Guard) Recall(all map[string]Known) {
	g.known = map[string]runLater{}
	for path, known := range all {
		g.known[path] = runLater{stat: unix.Stat_t{Mode: known.Mode, Uid: known.UID, Gid: known.GID, Size: known.Size}, content: known.Content, recalled: known}
	}
}

// sealed reports whether a read-only mount still covers a path.
func (g *Guard) sealed(path string) bool {
	for above := path; g.Mounted && above != "."; above = filepath.Dir(above) {
		if held, mounted := g.readOnly[above]; mounted && !hostdir.Replaced(held) {
			return true
		}
	}
	return false
}

// Sweep moves to the pen each run-later file that has appeared or changed since the last sweep, and puts back
// what was there. With no pen, it takes all that it finds for the user's own.
func (g *Guard) Sweep(pen *Pen) (caught []Caught, err error) {
	found := map[string]runLater{}
	w := walk{guard: g, closed: func(string) {}}
	w.visit = func(at *place, entry beneath.Entry, runs bool) bool {
		if runs && !entry.Type.IsDir() && !strings.HasSuffix(entry.Name, ".sample") {
			file := runLater{inGit: at.isGit}
			if entry.Type&fs.ModeSymlink != 0 {
				file.content, _ = at.dir.Readlink(entry.Name)
			} else {
				file.content, _ = at.dir.Read(entry.Name, maxSettings)
			}
			if at.dir.Lstat(entry.Name, &file.stat) == nil {
				found[at.prefix+entry.Name] = file
			}
		}
		return !entry.Type.IsDir() || !g.Mounted || !g.IsHidden(at.prefix+entry.Name)
	}
	if err := w.run(); err != nil {
		return nil, err
	}
	g.gitDirs = w.gitDirs
	for _, path := range slices.Sorted(maps.Keys(found)) {
		if pen == nil || !g.planted(path, found[path], pen) {
			continue
		}
		file := found[path]
		var standIn *runLater
		if earlier, had := g.known[path]; had {
			earlier = g.harmlessPart(path, file, earlier)
			found[path], standIn = earlier, &earlier
		} else {
			delete(found, path)
		}
		to, failure := g.catch(path, file, standIn, pen)
		if err = cmp.Or(err, failure); failure == nil {
			caught = append(caught, Caught{path, to})
		}
	}
	g.known = found
	return caught, err
}

// planted reports whether the sandbox may have made a file as it is, and the host might run something for it.
func (g *Guard) planted(path string, file runLater, pen *Pen) bool {
	earlier, had := g.known[path]
	if had && earlier.stat.Mode == file.stat.Mode && earlier.stat.Size == file.stat.Size && bytes.Equal(earlier.content, file.content) ||
		earlier.recalled.Hidden || earlier.recalled.Sealed == file.stat.Ino || pen.Until != 0 && file.stat.Ctim.Nano() > pen.Until || g.sealed(path) {
		return false
	}
	if file.isLink() || file.stat.Size > maxSettings {
		return true
	}
	dir, name := filepath.Split(filepath.Join(g.Root, path))
	switch {
	case file.inGit && isGitConfig(name):
		risks, allowed := g.risks(dir, file.content), g.risks(dir, earlier.content)
		return slices.ContainsFunc(risks, func(risk string) bool { return !slices.Contains(allowed, risk) })
	case file.inGit && name == "commondir":
		return !g.isGitDir(pointedAt(dir, string(file.content)))
	case name == ".git":
		target, isPointer := strings.CutPrefix(string(file.content), gitDirPrefix)
		return !isPointer || !g.isGitDir(pointedAt(dir, target))
	}
	return true
}

// harmlessPart is what takes the place of a planted file that had an earlier version.
func (g *Guard) harmlessPart(path string, file, earlier runLater) runLater {
	dir, name := filepath.Split(filepath.Join(g.Root, path))
	if file.inGit && isGitConfig(name) && !file.isLink() && !earlier.isLink() && file.whole() && earlier.whole() {
		earlier.content = g.defused(dir, file.content, earlier.content)
		earlier.stat.Size = int64(len(earlier.content))
	}
	return earlier
}

// isGitDir reports whether a path is a git directory whose settings and hooks are watched.
func (g *Guard) isGitDir(path string) bool {
	return slices.ContainsFunc(append(slices.Clip(g.Peers), g), func(guard *Guard) bool { return slices.Contains(guard.gitDirs, path) })
}

// catch removes the file even if no copy can be kept. The copy has another name, so that it is as harmless there.
func (g *Guard) catch(path string, file runLater, standIn *runLater, pen *Pen) (to string, err error) {
	err = beneath.At(g.Root, path, beneath.Writing, func(dir *beneath.Dir, name string) error {
		if standIn != nil && standIn.whole() {
			return dir.Put(name, standIn.stat.Mode, standIn.stat.Uid, standIn.stat.Gid, standIn.content)
		}
		return dir.Remove(name)
	})
	if err != nil && !beneath.Gone(err) {
		return "", &fs.PathError{Op: "quarantine", Path: filepath.Join(g.Root, path), Err: err}
	}
	to = filepath.Join(pen.Dir, filepath.Base(g.Root), path+".quarantined")
	if os.MkdirAll(filepath.Dir(to), 0o755) != nil || os.WriteFile(to, file.content, 0o644) != nil {
		return "", nil
	}
	return to, nil
}
