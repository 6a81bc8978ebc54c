package archive

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/fault"
)

// entryCost is the least disk space that one entry takes.
const entryCost = 4 * units.KB

// Unpack extracts the contents of the archive's top directory into dir, and returns the top directory's name. dir must be
// empty, and nothing else may write to it. At most room bytes are written. No entry directly in dir can be a link, and no
// entry gets a set-id bit. After an error, the caller must remove what was written.
func Unpack(from io.Reader, dir string, room int64) (top string, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	u := unpacker{root: root, room: room, dirs: map[string]bool{".": true}}
	err = u.unpack(from)
	if err != nil && fault.Is(err, fault.Internal) {
		return "", fault.New(fault.BadArchive, "the archive cannot be restored: %w", err).Hint("use a whole file, as spore backup wrote it")
	}
	return u.top, err
}

type unpacker struct {
	root *os.Root
	room int64
	top  string
	// dirs holds the real directories made so far. Entries are written only in these, so no write goes through a link.
	dirs map[string]bool
}

func (u *unpacker) unpack(from io.Reader) error {
	decompressed, err := gzip.NewReader(from)
	if err != nil {
		return err
	}
	entries := tar.NewReader(decompressed)
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		if err := u.entry(header, entries); err != nil {
			return fmt.Errorf("%.200q: %w", header.Name, err)
		}
	}
	// Read on to the end, where gzip verifies its checksum. Only tar's padding should be left.
	if _, err := io.CopyN(io.Discard, decompressed, 16*units.MB); !errors.Is(err, io.EOF) {
		return errors.Join(errors.New("it does not end where it should"), err)
	}
	return nil
}

func (u *unpacker) entry(header *tar.Header, content io.Reader) error {
	if header.Size > u.room-entryCost {
		return fault.New(fault.DiskFull, "the archive does not fit on the disk").Hint("free some space, or lower the freeFloor setting")
	}
	u.room -= entryCost + max(header.Size, 0)
	whole := path.Clean(header.Name)
	top, name, _ := strings.Cut(whole, "/")
	if u.top == "" {
		u.top = top
	}
	switch {
	case !filepath.IsLocal(whole) || top != u.top:
		return errors.New("it lies outside the archive's one directory")
	case name == "" && header.Typeflag == tar.TypeDir:
		return nil
	case name == "" || !u.dirs[path.Dir(name)] || strings.Count(name, "/") > maxDepth:
		return errors.New("it is not in a directory of the archive")
	}
	mode := fs.FileMode(header.Mode).Perm()
	switch header.Typeflag {
	case tar.TypeDir:
		u.dirs[name] = true
		return u.root.Mkdir(name, mode|0o700)
	case tar.TypeSymlink:
		if path.Dir(name) == "." {
			return errors.New("a link cannot be at the top of a workspace")
		}
		return u.root.Symlink(header.Linkname, name)
	case tar.TypeReg:
		file, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NOFOLLOW, mode)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close(), u.root.Chtimes(name, header.ModTime, header.ModTime))
	}
	return errors.New("it is not a file, a directory or a symbolic link")
}
