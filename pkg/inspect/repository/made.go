package repository

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/inspect/snapshot"
	"github.com/spore/spore/pkg/protocol/change"
)

// Made is a file that lists the git objects which sandboxes have written in one project. It lists them by hash, so it stays
// correct when the user's git repacks them. For a loose object it has the raw hash without the first byte. For a pack it has
// the whole index.
type Made string

// Note adds the objects among some changes. It accepts any file that is named like an object, since its directory could be
// moved into a repository later.
func (m Made) Note(changes []change.Change) error {
	made := slices.DeleteFunc(slices.Clone(changes), func(c change.Change) bool { return !c.After.Exists() || c.IsDir() })
	return appendNames(string(m), made, func(c change.Change) (*os.File, error) { return openBeneath(c.Dir, c.Path) })
}

// NoteRemoved records the objects whose files a sandbox has removed, as git gc does. Those that were the user's stay the
// user's, even though Note is about to find them in a new pack. The changes of all other sandboxes must have been noted first.
func (m Made) NoteRemoved(store snapshot.Store, changes []change.Change) error {
	var removed []change.Change
	for i, c := range changes {
		if c.Kind == change.Deleted && c.Before.IsFile() && strings.Contains(c.Abs(), ".git/objects/") && (i == 0 || changes[i-1].Path != c.Path) {
			removed = append(removed, c)
		}
	}
	var length int64
	if info, err := os.Stat(string(m)); err == nil {
		length = info.Size()
	}
	return appendNames(fmt.Sprintf("%s%s%d", m, removedInfix, length), removed, func(c change.Change) (*os.File, error) { return store.Open(c.Before) })
}

// removedInfix is part of the name of a list of removed objects. It is followed by the length that the Made file had at the
// time.
const removedInfix = "-removed-at-"

func appendNames(path string, changes []change.Change, open func(change.Change) (*os.File, error)) error {
	var names []byte
	var indexes []change.Change
	for _, c := range changes {
		switch name := filepath.Base(c.Path); {
		case len(name) == 38 || len(name) == 62:
			raw, _ := hex.DecodeString(name)
			names = append(names, raw...)
		case strings.HasSuffix(name, ".idx") && (strings.HasPrefix(name, "pack-") || filepath.Base(filepath.Dir(c.Path)) == "pack"):
			indexes = append(indexes, c)
		}
	}
	if len(names)+len(indexes) == 0 {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	notes, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = notes.Write(names)
	for _, c := range indexes {
		if index, gone := open(c); gone == nil {
			_, failure := io.Copy(notes, io.LimitReader(index, maxPackIndex))
			err = cmp.Or(err, failure, index.Close())
		}
	}
	return cmp.Or(err, notes.Close())
}

// maxPackIndex is that of some 35 million objects.
const maxPackIndex = 1 << 30

func openBeneath(root, path string) (file *os.File, err error) {
	err = beneath.At(root, path, beneath.Reading, func(dir *beneath.Dir, name string) error {
		file, err = dir.OpenFile(name)
		return err
	})
	return file, err
}

func fileIs(root, path string, test func(*os.File) bool) bool {
	file, err := openBeneath(root, path)
	if err != nil {
		return false
	}
	defer file.Close()
	return test(file)
}

func loosePath(id string) string { return "objects/" + id[:2] + "/" + id[2:] }

// stores reports whether a git directory has an object in a file for which counts is true. That file is the loose object or a
// pack's index.
func stores(gitDir, id string, counts func(*os.File) bool) bool {
	if fileIs(gitDir, loosePath(id), counts) {
		return true
	}
	var packs []beneath.Entry
	_ = beneath.At(gitDir, "objects/pack/.", beneath.Reading, func(dir *beneath.Dir, _ string) (err error) {
		packs, err = dir.List()
		return err
	})
	return slices.ContainsFunc(packs, func(entry beneath.Entry) bool {
		return strings.HasSuffix(entry.Name, ".idx") && fileIs(gitDir, "objects/pack/"+entry.Name, func(index *os.File) bool {
			found, _ := mentions(io.LimitReader(index, maxPackIndex), id)
			return found && counts(index)
		})
	})
}

// lists reports whether an object is in the first length bytes of the list. If in doubt, it says yes.
func (m Made) lists(id string, length int64) bool {
	notes, err := os.Open(string(m))
	if err != nil {
		return !os.IsNotExist(err)
	}
	defer notes.Close()
	found, err := mentions(io.LimitReader(notes, length), id)
	return found || err != nil
}

// repacked reports whether a sandbox removed an object's file before any sandbox had written that object.
func (m Made) repacked(id string) bool {
	dir, prefix := filepath.Split(string(m) + removedInfix)
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		suffix, is := strings.CutPrefix(entry.Name(), prefix)
		length, err := strconv.ParseInt(suffix, 10, 64)
		if !is || err != nil {
			return false
		}
		names, err := os.Open(filepath.Join(dir, entry.Name()))
		if err != nil {
			return false
		}
		defer names.Close()
		found, _ := mentions(names, id)
		return found && !m.lists(id, length)
	})
}

// mentions searches for an object's raw hash without the first byte. A loose object has that byte in its directory's name.
func mentions(file io.Reader, id string) (bool, error) {
	raw, err := hex.DecodeString(id[2:])
	window, filled := make([]byte, 1<<20), 0
	for err == nil {
		var n int
		n, err = io.ReadFull(file, window[filled:])
		if bytes.Contains(window[:filled+n], raw) {
			return true, nil
		}
		filled = copy(window, window[len(window)-len(raw):])
	}
	if err == io.EOF || err == io.ErrUnexpectedEOF { //nolint:errorlint // ReadFull gives these bare
		err = nil
	}
	return false, err
}
