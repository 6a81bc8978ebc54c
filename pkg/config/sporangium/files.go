package sporangium

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/config/sporangium/sporangiumdir"
)

// File is a file of a sporangium, with the layer that it comes from.
type File struct {
	Name   string `json:"name"`
	Origin string `json:"origin"`
}

// Files lists what a new workspace would get, by name. Libraries are one entry for each layer that has them.
func (s *Sporangium) Files() (files []File, err error) {
	taken := map[string]bool{}
	for _, l := range s.layers {
		err := fs.WalkDir(l.files, ".", func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil || name == ".":
				return err
			case name == sporangiumdir.LibrariesDir:
				files = append(files, File{name + "/", l.origin})
			case leftOut(name):
			case entry.IsDir():
				return nil
			case !taken[name]:
				files, taken[name] = append(files, File{name, l.origin}), true
			}
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	return files, nil
}

// leftOut reports whether a path of a template is one that is never copied.
func leftOut(name string) bool {
	return name == ".git" || name == sporangiumdir.LibrariesDir || !strings.Contains(name, "/") && Runtime(name)
}
