// Package devtools knows where the user's package managers keep their caches and settings, and which of those a project may have.
//
//	shell := devtools.Capture(os.Getenv)
//	needs := shell.Needs([]string{"go.mod"}, sporeHome, trusted)
//
// Everything that is particular to a tool is a row of table.go. This package reads the user's files, and changes none.
package devtools

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// VenvMark is the file at the top of a Python virtual environment.
const VenvMark = "pyvenv.cfg"

var marks = sync.OnceValue(func() map[string]bool {
	all := map[string]bool{}
	for _, t := range tools {
		for name := range strings.FieldsSeq(t.marks + " " + t.unless) {
			all[name] = true
		}
	}
	return all
})

// IsMark reports whether a file of this name shows which tools a project uses. Such a file, like go.mod, is called a mark.
func IsMark(name string) bool { return marks()[name] }

// MarksToCome is for a project that has only notes so far, and so may start to use any tool during the turn. It returns a mark
// of each tool for which the user has a cache. For any other project it returns none.
func (s Shell) MarksToCome(project string) (found []string) {
	entries, err := os.ReadDir(project)
	if err != nil || slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return !isNote(entry.Name()) }) {
		return nil
	}
	for _, t := range tools {
		if mark, _, _ := strings.Cut(t.marks, " "); slices.ContainsFunc(s.placesOf(tool{places: t.places}, nil, ""), Place.exists) {
			found = append(found, mark)
		}
	}
	return found
}

// isNote reports whether a file is one that a new repository begins with.
func isNote(name string) bool {
	stem, _, _ := strings.Cut(strings.ToUpper(name), ".")
	return slices.Contains([]string{"", "README", "LICENSE", "COPYING", "AGENTS", "CLAUDE", "PLAN", "SPEC", "TODO"}, stem)
}

func (p Place) exists() bool {
	_, err := os.Stat(p.Path)
	return err == nil
}

// Needs is what a project's tools need in order to work in a sandbox as they do outside.
type Needs struct {
	Places []Place
	// Env is the variables for the tools that have no Place.
	Env []string
	// Copies maps a path in the spore's home to a settings file with no credentials. The text is empty if the user has no such file.
	Copies map[string]string
	// Problems say why a settings file could not be copied, by its path.
	Problems map[string]error
}

// Place is a directory that a tool is pointed at.
type Place struct {
	Path string
	// Caches are Path itself, or else the only directories in it that a sandbox may see.
	Caches []Cache
	// Links maps a path in it to the one in Copies that belongs there.
	Links map[string]string
	// Env is the variables that point the tool at Path.
	Env []string
}

// Cache is a directory of downloads or of what was built. It need not exist.
type Cache struct {
	// Name is valid as a file's name, and is the same wherever the cache is.
	Name, Path string
	// Index, if set, is a directory in it whose files the tool rewrites.
	Index string
}

// Needs returns what the tools of a project need, given the marks found in it. Settings are read only from the files that
// trusted accepts.
func (s Shell) Needs(found []string, sporeHome string, trusted func(path string) bool) Needs {
	needs := Needs{Copies: map[string]string{}, Problems: map[string]error{}}
	for _, t := range tools {
		if slices.Contains(found, t.unless) || t.marks != "" && !slices.ContainsFunc(strings.Fields(t.marks), func(mark string) bool { return slices.Contains(found, mark) }) {
			continue
		}
		values := map[string]string{}
		for _, file := range t.settings {
			from := s.expand(file.from, nil)
			if !trusted(from) {
				continue
			}
			text, err := file.copy(from, values)
			if needs.Copies[file.to] = text; err != nil && !errors.Is(err, fs.ErrNotExist) {
				needs.Problems[from] = err
			}
		}
		if t.places == nil {
			needs.Env = append(needs.Env, strings.Fields(t.env)...)
			continue
		}
		needs.Places = append(needs.Places, s.placesOf(t, values, sporeHome)...)
	}
	return needs
}

func (s Shell) placesOf(t tool, values map[string]string, sporeHome string) (places []Place) {
	paths := map[string]string{"SPORE_HOME": sporeHome}
	for _, p := range t.places {
		path := s.firstPresent(strings.Fields(p.usual), values)
		for _, chosen := range []string{values[p.setting], s[p.variable]} {
			if rest, found := strings.CutPrefix(chosen, "~/"); found {
				chosen = s.expand("$HOME/", nil) + rest
			}
			if filepath.IsAbs(chosen) {
				path = filepath.Clean(chosen)
			}
		}
		paths[p.variable] = path
		place := Place{Path: path, Env: []string{p.variable + "=" + path}, Links: map[string]string{}}
		if p.only == "" {
			place.Caches = []Cache{{Name: p.variable, Path: path, Index: p.index}}
		}
		for dir := range strings.FieldsSeq(p.only) {
			cache := Cache{Name: p.variable + "." + dir, Path: filepath.Join(path, dir)}
			if index, below := strings.CutPrefix(p.index, dir+"/"); below {
				cache.Index = index
			}
			place.Caches = append(place.Caches, cache)
		}
		for _, file := range t.settings {
			if file.beside == p.variable {
				place.Links[filepath.Join(path, filepath.Base(file.to))] = file.to
			}
		}
		places = append(places, place)
	}
	for assignment := range strings.FieldsSeq(t.env) {
		last := &places[len(places)-1]
		last.Env = append(last.Env, os.Expand(assignment, func(name string) string { return paths[name] }))
	}
	return places
}

// firstPresent gives the first of the table's paths that exists, or else the very first.
func (s Shell) firstPresent(paths []string, values map[string]string) string {
	at := slices.IndexFunc(paths, func(path string) bool {
		_, err := os.Stat(s.expand(path, values))
		return err == nil
	})
	return s.expand(paths[max(at, 0)], values)
}

// expand fills in one of the table's paths. A root may also be among a tool's settings, as GOPATH is.
func (s Shell) expand(path string, values map[string]string) string {
	return os.Expand(path, func(name string) string {
		if name == "HOME" {
			home, _ := os.UserHomeDir()
			return home
		}
		for _, value := range []string{s[name], values[name]} {
			if first, _, _ := strings.Cut(value, ":"); filepath.IsAbs(first) {
				return filepath.Clean(first)
			}
		}
		return s.expand(roots[name], values)
	})
}

// PythonStores lists the directories in which the usual managers install Python.
func (s Shell) PythonStores() (dirs []string) {
	for store := range strings.FieldsSeq(pythonStores) {
		dirs = append(dirs, s.expand(store, nil))
	}
	return dirs
}
