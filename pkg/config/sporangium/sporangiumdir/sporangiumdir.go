// Package sporangiumdir says where the user's own sporangia lie. The runner needs that, and none of the built-in ones.
package sporangiumdir

import (
	"os"
	"path/filepath"
)

// Default is the sporangium that every other builds on.
const Default = "default"

// Of is where the user keeps a sporangium's files.
func Of(configDir, name string) string { return filepath.Join(configDir, "sporangia", name) }

// LibrariesDir is lent to each sandbox, and never copied, so that its size costs a new spore nothing.
const LibrariesDir = "libraries"

// Libraries returns the real paths of a sporangium's libraries and of the default sporangium's, in order of precedence.
func Libraries(configDir, name string) (dirs []string) {
	names := []string{name, Default}
	if name == "" || name == Default {
		names = names[1:]
	}
	for _, name := range names {
		dir := filepath.Join(Of(configDir, name), LibrariesDir)
		if info, err := os.Stat(dir); err == nil && info.IsDir() {
			if dir, err = filepath.EvalSymlinks(dir); err == nil {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}
