package sporangium

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/workspace"
)

// Runtime reports whether an entry at the top of a workspace is made by running the spore.
func Runtime(entry string) bool {
	return workspace.Hidden(entry) || entry == workspace.Calls || entry == workspace.Attachments
}

// Plant copies the template into a directory in which no agent has run. Existing files are kept.
func (s *Sporangium) Plant(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, l := range s.layers {
		err := fs.WalkDir(l.files, ".", func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil || name == ".":
				return err
			case leftOut(name):
				err = fs.ErrExist
			case entry.IsDir():
				err = root.Mkdir(name, 0o755)
				if existing, _ := root.Lstat(name); existing != nil && existing.IsDir() {
					return nil
				}
			default:
				err = l.copyFile(root, name, entry)
			}
			if !errors.Is(err, fs.ErrExist) {
				return err
			}
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		})
		if err != nil {
			failure := fault.From(err, fault.Usage)
			return fault.New(failure.Type, "cannot copy the sporangium %s: %w", l.origin, err)
		}
	}
	return nil
}

// copyFile keeps a link that stays within the template, since package managers make such links. It follows a link that leads
// out of the template, as those of dotfile managers do.
func (l layer) copyFile(root *os.Root, name string, entry fs.DirEntry) error {
	if entry.Type()&fs.ModeSymlink != 0 && strings.Contains(name, "/") {
		target, err := fs.ReadLink(l.files, name)
		if err == nil && !path.IsAbs(target) && filepath.IsLocal(path.Join(path.Dir(name), target)) {
			return root.Symlink(target, name)
		}
	}
	info, err := fs.Stat(l.files, name)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fault.New(fault.Usage, "%s is not a file", name).Hint("remove it, or put a copy in place of a link")
	}
	from, err := l.files.Open(name)
	if err != nil {
		return err
	}
	defer from.Close()
	content, mode := io.Reader(from), info.Mode().Perm()|0o600
	if l.shipped {
		buffered := bufio.NewReader(from)
		if start, _ := buffered.Peek(2); string(start) == "#!" {
			mode |= 0o111
		}
		content = buffered
	}
	to, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, content)
	return errors.Join(err, to.Close())
}
