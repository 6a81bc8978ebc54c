package repository

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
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
