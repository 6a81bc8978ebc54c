package repository

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/protocol/change"
)

// Made is a file that lists the git objects which sandboxes have written in one project. It goes by the objects' names,
// so it stays true when the user's git repacks them. It holds the raw ends of loose objects' names, and packs' indexes whole.
type Made string

// Note adds the objects among some changes. It takes any file with such a name, since a directory can be moved later.
func (m Made) Note(changes []change.Change) error {
	var names []byte
	var indexes []change.Change
	for _, c := range changes {
		switch name := filepath.Base(c.Path); {
		case !c.After.Exists() || c.After.IsDir():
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
	if err := os.MkdirAll(filepath.Dir(string(m)), 0o700); err != nil {
		return err
	}
	notes, err := os.OpenFile(string(m), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = notes.Write(names)
	for _, c := range indexes {
		if index, gone := openBeneath(c.Dir, c.Path); gone == nil {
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

// stores reports whether a git directory has an object in a file that counts: the object's own, or a pack's index.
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

// lists errs towards yes.
func (m Made) lists(id string) bool {
	notes, err := os.Open(string(m))
	if err != nil {
		return !os.IsNotExist(err)
	}
	defer notes.Close()
	found, err := mentions(notes, id)
	return found || err != nil
}

// mentions looks for the raw form of an object's name, less the first byte, which a loose object has in its directory's name.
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
