// Package archive packs a directory as a gzipped tar, and unpacks one. It trusts neither the directory nor the archive.
//
// Packing follows no link and waits on no FIFO, even while the tree changes. Unpacking writes only directories, files and
// symbolic links, each in a directory that the archive itself made.
package archive

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// maxDepth bounds the directories that are open at once.
const maxDepth = 256

// Omission is an entry that the archive lacks, or has in a different form than on disk.
type Omission struct {
	Path string `json:"path"`
	Why  string `json:"why"`
	// Lost is set if the content could not be read. It is not set for a socket, or for a file that was being written.
	Lost bool `json:"lost,omitempty"`
}

// Writer writes an archive whose entries all lie under one top directory.
type Writer struct {
	// Files and Bytes count the regular files so far.
	Files, Bytes int64
	Omitted      []Omission

	top  string
	out  *bufio.Writer
	gzip *gzip.Writer
	tar  *tar.Writer
	dirs map[string]bool
	// substitutes maps a file's name to the text that is packed in place of its content.
	substitutes map[string][]byte
}

// NewWriter starts an archive.
func NewWriter(to io.Writer, top string) (*Writer, error) {
	out := bufio.NewWriterSize(to, 64<<10) // gzip writes some 240 bytes at a time
	compressed, _ := gzip.NewWriterLevel(out, gzip.BestSpeed)
	w := &Writer{top: top, out: out, gzip: compressed, tar: tar.NewWriter(compressed), dirs: map[string]bool{}, substitutes: map[string][]byte{}}
	return w, w.tar.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: top + "/", Mode: 0o700})
}

// Close ends the archive.
func (w *Writer) Close() error { return errors.Join(w.tar.Close(), w.gzip.Close(), w.out.Flush()) }

// AddDirs adds an empty directory and its parents, unless an earlier call has.
func (w *Writer) AddDirs(name string) error {
	if name == "." || w.dirs[name] {
		return nil
	}
	w.dirs[name] = true
	if err := w.AddDirs(path.Dir(name)); err != nil {
		return err
	}
	return w.tar.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: w.top + "/" + name + "/", Mode: 0o700})
}

// Add packs the file or tree at source under the given name. It follows links only in the parent directories of source.
func (w *Writer) Add(name, source string) error { return w.add(name, unix.AT_FDCWD, source) }

// AddText adds a file that is not on disk.
func (w *Writer) AddText(name string, text []byte, mode fs.FileMode) error {
	return w.addText(&tar.Header{Name: path.Join(w.top, name), Mode: int64(mode), ModTime: time.Now()}, text)
}

// Substitute makes a later Add pack text in place of the content of the regular file with this name.
func (w *Writer) Substitute(name string, text []byte) { w.substitutes[name] = text }

func (w *Writer) addText(header *tar.Header, text []byte) error {
	header.Typeflag, header.Size = tar.TypeReg, int64(len(text))
	err := w.tar.WriteHeader(header)
	if err == nil {
		_, err = w.tar.Write(text)
	}
	w.Files, w.Bytes = w.Files+1, w.Bytes+int64(len(text))
	return err
}

func (w *Writer) add(name string, dir int, entry string) error {
	var stat unix.Stat_t
	if err := unix.Fstatat(dir, entry, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return w.Unreadable(name, err)
	}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG, unix.S_IFDIR:
	case unix.S_IFLNK:
		return w.addLink(name, dir, entry)
	default:
		return w.Omit(name, "it is a socket, a FIFO or a device")
	}
	fd, err := unix.Openat(dir, entry, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return w.Unreadable(name, err)
	}
	file := os.NewFile(uintptr(fd), name)
	defer file.Close()
	// Trust only the open file, because the entry may have been replaced since Fstatat.
	info, err := file.Stat()
	if err != nil {
		return w.Unreadable(name, err)
	}
	header := &tar.Header{Name: path.Join(w.top, name), Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Uid: int(stat.Uid), Gid: int(stat.Gid)}
	switch {
	case info.IsDir():
		return w.addDir(header, file, fd)
	case info.Mode().IsRegular() && w.substitutes[name] != nil:
		return w.addText(header, w.substitutes[name])
	case info.Mode().IsRegular():
		return w.addFile(header, file, info)
	}
	return w.Omit(name, "it changed while it was read")
}

func (w *Writer) addLink(name string, dir int, entry string) error {
	target := make([]byte, unix.PathMax)
	length, err := unix.Readlinkat(dir, entry, target)
	if err != nil {
		return w.Unreadable(name, err)
	}
	return w.tar.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: path.Join(w.top, name), Linkname: string(target[:length]), Mode: 0o777})
}

func (w *Writer) addDir(header *tar.Header, dir *os.File, fd int) error {
	if strings.Count(header.Name, "/") > maxDepth {
		return w.Unreadable(dir.Name(), errors.New("it is nested too deeply"))
	}
	entries, err := dir.Readdirnames(-1)
	if err != nil {
		return w.Unreadable(dir.Name(), err)
	}
	header.Typeflag, header.Name = tar.TypeDir, header.Name+"/"
	if err := w.tar.WriteHeader(header); err != nil {
		return err
	}
	slices.Sort(entries)
	for _, entry := range entries {
		if err := w.add(path.Join(dir.Name(), entry), fd, entry); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) addFile(header *tar.Header, file *os.File, before fs.FileInfo) error {
	header.Typeflag, header.Size = tar.TypeReg, before.Size()
	if err := w.tar.WriteHeader(header); err != nil {
		return err
	}
	// The header has promised a size, so a file that shrinks is padded.
	if _, err := io.CopyN(w.tar, io.MultiReader(file, zeros{}), header.Size); err != nil {
		return err
	}
	w.Files, w.Bytes = w.Files+1, w.Bytes+header.Size
	if after, err := file.Stat(); err != nil || after.Size() != before.Size() || !after.ModTime().Equal(before.ModTime()) {
		return w.Omit(file.Name(), "it changed while it was read, so its copy may be partial")
	}
	return nil
}

type zeros struct{}

func (zeros) Read(into []byte) (int, error) {
	clear(into)
	return len(into), nil
}

// Omit notes an entry that is left out. It returns nil, as that does not stop the archive.
func (w *Writer) Omit(name, why string) error {
	w.Omitted = append(w.Omitted, Omission{Path: name, Why: why})
	return nil
}

// Unreadable notes a file that could not be read, unless the file no longer exists. Like Omit, it returns nil.
func (w *Writer) Unreadable(name string, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		w.Omitted = append(w.Omitted, Omission{Path: name, Why: err.Error(), Lost: true})
	}
	return nil
}
