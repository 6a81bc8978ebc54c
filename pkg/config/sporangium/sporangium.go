// Package sporangium makes workspaces from templates.
//
// A template is a stack of directories: the built-in default, the user's default, the built-in one of that name, and the user's
// one of that name. For each file, the last directory that has it wins.
package sporangium

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/names"
	"github.com/spore/spore/pkg/base/suggest"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config/sporangium/sporangiumdir"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/sporangia"
)

// Sporangium is one template.
type Sporangium struct {
	// layers is in order of precedence, highest first.
	layers []layer
}

// layer is a built-in directory, or one of the user's.
type layer struct {
	files fs.FS
	// origin is the directory's path, or a description for a built-in one.
	origin  string
	shipped bool
}

// Open finds a sporangium. An empty name is the default.
func Open(configDir, name string) (*Sporangium, error) {
	s := &Sporangium{}
	if name != "" && name != sporangiumdir.Default {
		if names.Check(name) == nil {
			s.layers = layers(configDir, name)
		}
		if len(s.layers) == 0 {
			return nil, fault.New(fault.UnknownSporangium, "no sporangium is named %.80q, built in or in %s", name, sporangiumdir.Of(configDir, "")).
				Hint("%s", suggest.Hint(name, Names(configDir)))
		}
	}
	s.layers = append(s.layers, layers(configDir, sporangiumdir.Default)...)
	return s, nil
}

func layers(configDir, name string) (found []layer) {
	dir := sporangiumdir.Of(configDir, name)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		found = append(found, layer{files: os.DirFS(dir), origin: dir})
	}
	if _, err := fs.Stat(sporangia.Files, name); err == nil {
		files, _ := fs.Sub(sporangia.Files, name)
		found = append(found, layer{files: files, origin: "(built in) " + name, shipped: true})
	}
	return found
}

// Names lists the built-in sporangia and the user's.
func Names(configDir string) []string {
	shipped, _ := sporangia.Files.ReadDir(".")
	own, _ := os.ReadDir(sporangiumdir.Of(configDir, ""))
	var found []string
	for _, entry := range append(shipped, own...) {
		if !entry.Type().IsRegular() && names.Check(entry.Name()) == nil {
			found = append(found, entry.Name())
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// Read returns a text file from the layer that wins, and where that is.
func (s *Sporangium) Read(name string) (origin string, text []byte, err error) {
	for _, l := range s.layers {
		origin = filepath.Join(l.origin, name)
		if l.shipped {
			text, err = fs.ReadFile(l.files, name)
		} else {
			text, err = textfile.Read(origin, frontmatter.MaxSize)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return origin, text, err
}

// Has reports whether any layer has an entry.
func (s *Sporangium) Has(name string) bool {
	return slices.ContainsFunc(s.layers, func(l layer) bool {
		_, err := fs.Lstat(l.files, name)
		return err == nil
	})
}

// EditDefault applies change to the user's default spore.cmk. If the user has none, it starts from the built-in one. No other
// file is copied, so that the rest still follows new releases.
func EditDefault(configDir string, change func(path string, text []byte) ([]byte, error)) error {
	path := filepath.Join(sporangiumdir.Of(configDir, sporangiumdir.Default), workspace.Definition)
	return textfile.Update(path, frontmatter.MaxSize, func(text []byte) ([]byte, error) {
		if len(bytes.TrimSpace(text)) == 0 {
			text, _ = sporangia.Files.ReadFile(sporangiumdir.Default + "/" + workspace.Definition)
		}
		return change(path, text)
	})
}
