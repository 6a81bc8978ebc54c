package plugin

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/fault"
)

const (
	maxEntries = 50_000
	maxBytes   = 2 * units.GB
)

// tree is the entries of a plugin's directory, parents first.
type tree struct {
	dir     string
	entries []entry
}

type entry struct {
	name string
	fs.FileInfo
}

// list opens no file.
func list(dir string) (tree, error) {
	t, size := tree{dir: dir}, int64(0)
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, found fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return textfile.OpenError(filepath.Join(dir, name), err)
		case name == ".":
			return nil
		case name == ".git" && found.IsDir():
			return fs.SkipDir
		case found.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0:
			return fault.New(fault.BadPlugin, "%s is not a file, a directory or a link", filepath.Join(dir, name)).Hint("remove it")
		}
		info, err := found.Info()
		if err != nil {
			return err
		}
		if t.entries, size = append(t.entries, entry{name, info}), size+info.Size(); len(t.entries) > maxEntries || size > maxBytes {
			return fault.New(fault.TooLarge, "%s has more than %d files or %s, the limits of a plugin", dir, maxEntries, units.FormatSize(maxBytes))
		}
		return nil
	})
	return t, err
}

// stamp is a cheap fingerprint of the tree. It changes with any write, since nobody can set a file's ctime.
func (t tree) stamp() string {
	sum := sha256.New()
	for _, e := range t.entries {
		stat := e.Sys().(*syscall.Stat_t)
		fmt.Fprintf(sum, "%q %d %d %d\n", e.name, stat.Ino, stat.Size, stat.Ctim.Nano())
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

// digest hashes names, content, links and which files are executable. If copyTo is set, it copies there exactly the bytes that
// it hashes.
func (t tree) digest(copyTo string) (string, error) {
	sum := sha256.New()
	for _, e := range t.entries {
		var to, content string
		var err error
		if copyTo != "" {
			to = filepath.Join(copyTo, e.name)
		}
		switch {
		case e.Mode().IsRegular():
			content, err = t.hashFile(e, to)
		case !e.IsDir():
			content, err = t.readLink(e, to)
		case to != "":
			err = os.Mkdir(to, 0o755)
		}
		if err != nil {
			return "", err
		}
		fmt.Fprintf(sum, "%q %o %q\n", e.name, e.Mode()&(fs.ModeType|0o100), content)
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

func (t tree) hashFile(e entry, to string) (string, error) {
	from, _, err := beneath.OpenFile(t.dir, e.name, os.O_RDONLY, beneath.NoLinks)
	if err != nil {
		return "", textfile.OpenError(e.name, err)
	}
	defer from.Close()
	sum := sha256.New()
	if to == "" {
		_, err = io.Copy(sum, from)
		return string(sum.Sum(nil)), err
	}
	mode := fs.FileMode(0o644)
	if e.Mode()&0o100 != 0 {
		mode = 0o755
	}
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return "", err
	}
	_, err = io.Copy(io.MultiWriter(sum, file), from)
	return string(sum.Sum(nil)), cmp.Or(err, file.Sync(), file.Close())
}

// readLink refuses a link that leaves the plugin, since what it leads to could change unseen.
func (t tree) readLink(e entry, to string) (string, error) {
	root, err := os.OpenRoot(t.dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	if _, err := root.Stat(e.name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fault.New(fault.BadPlugin, "the link %s does not stay within the plugin", filepath.Join(t.dir, e.name)).Hint("put a copy in its place")
	}
	target, err := root.Readlink(e.name)
	if err == nil && to != "" {
		err = os.Symlink(target, to)
	}
	return target, err
}
