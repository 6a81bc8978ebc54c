// Package skill finds folders in the Agent Skills format: a SKILL.md that opens with a name and a description in YAML.
//
// An agent or a project's author may have written any of it, so every read is bounded and stays beneath a directory.
package skill

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/protocol/inspection"
)

// File makes a folder a skill.
const File = "SKILL.md"

// The limits of the format, in characters.
const (
	maxName        = 64
	maxDescription = 1024
)

const (
	// maxHead is how much of a file is read.
	maxHead = 16 << 10
	// maxFolders is how many entries a place may have.
	maxFolders = 500
	maxLinks   = 8
)

// entry is a skill as it is read.
type entry inspection.Skill

// Find lists the skills of each place in turn, sorted by folder. If two have the same name, the first wins. hidden says which
// real paths the agent may not read.
func Find(places []inspection.SkillPlace, hidden func(path string) bool) (skills []inspection.Skill) {
	named := map[string]bool{}
	for _, place := range places {
		for _, found := range list(place, hidden) {
			if !named[found.Name] {
				skills, named[found.Name] = append(skills, inspection.Skill(found)), found.Problem == ""
			}
		}
	}
	return skills
}

func list(p inspection.SkillPlace, hidden func(string) bool) (skills []entry) {
	where := filepath.Join(p.Tree, p.Dir)
	if _, err := os.Lstat(where); err != nil {
		return nil
	}
	root, err := os.OpenRoot(p.Tree)
	if err != nil {
		return []entry{{Path: where, Problem: explain(err)}}
	}
	defer root.Close()
	dir, err := open(root, p.Dir, syscall.O_DIRECTORY, hidden)
	if err != nil {
		return unlessAbsent(entry{Path: where}, err)
	}
	defer dir.Close()
	folders, _ := dir.Readdirnames(maxFolders + 1)
	if len(folders) > maxFolders {
		return []entry{{Path: where, Problem: fmt.Sprintf("it has more than %d entries", maxFolders)}}
	}
	slices.Sort(folders)
	for _, folder := range folders {
		file := fileIn(root, filepath.Join(p.Dir, folder), hidden)
		found := entry{Name: plain.Line(folder, maxName), Path: filepath.Join(p.Tree, file)}
		if err := found.read(root, file, hidden); err != nil {
			skills = append(skills, unlessAbsent(found, err)...)
		} else {
			skills = append(skills, found)
		}
	}
	return skills
}

// fileIn returns the path of a folder's SKILL.md. Any case is accepted, since the file may come from a system that ignores
// case.
func fileIn(root *os.Root, folder string, hidden func(string) bool) string {
	var names []string
	if dir, err := open(root, folder, syscall.O_DIRECTORY, hidden); err == nil {
		names, _ = dir.Readdirnames(maxFolders)
		_ = dir.Close()
	}
	if names = slices.DeleteFunc(names, func(name string) bool { return !strings.EqualFold(name, File) }); len(names) == 0 {
		return filepath.Join(folder, File)
	}
	return filepath.Join(folder, slices.Min(names)) // capitals come first
}

func unlessAbsent(s entry, err error) []entry {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	s.Problem = explain(err)
	return []entry{s}
}

func explain(err error) string {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	return plain.Line(err.Error(), 200)
}

// resolve follows the links in a name as os.Root would, but also accepts absolute links. It looks at nothing outside the tree.
func resolve(root *os.Root, name string) (string, error) {
	done, rest := ".", strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		next := filepath.Join(done, rest[0])
		if rest = rest[1:]; !filepath.IsLocal(next) {
			return "", fmt.Errorf("a link leads out of %s; copy the skill there instead", root.Name())
		}
		target, err := root.Readlink(next)
		if err != nil {
			done = next
			continue
		}
		if links++; links > maxLinks {
			return "", syscall.ELOOP
		}
		if filepath.IsAbs(target) {
			if target, err = filepath.Rel(root.Name(), target); err != nil {
				return "", err
			}
			done = "."
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return done, nil
}

// open treats a hidden file as missing. It checks the file that was actually opened, wherever links led.
func open(root *os.Root, name string, flags int, hidden func(string) bool) (*os.File, error) {
	name, err := resolve(root, name)
	if err != nil {
		return nil, err
	}
	file, err := root.OpenFile(name, textfile.ReadFlags|flags, 0)
	if err != nil {
		return nil, err
	}
	if path, err := os.Readlink("/proc/self/fd/" + strconv.Itoa(int(file.Fd()))); err != nil || hidden(path) {
		_ = file.Close()
		return nil, cmp.Or(err, fs.ErrNotExist)
	}
	return file, nil
}

func (s *entry) read(root *os.Root, name string, hidden func(string) bool) error {
	file, err := open(root, name, 0, hidden)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	head, err := io.ReadAll(io.LimitReader(textfile.Decode(file), maxHead))
	if err != nil {
		return err
	}
	return s.parse(string(head))
}
