// Package textfile reads and rewrites the small text files that people edit by hand.
package textfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"unicode/utf8"

	"golang.org/x/text/transform"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/fault"
)

// ReadFlags open a file without waiting, should it turn out to be a FIFO.
const ReadFlags = os.O_RDONLY | syscall.O_NONBLOCK | syscall.O_NOCTTY

// Read returns a regular file of at most limit bytes. The error for a missing one is fs.ErrNotExist.
func Read(path string, limit int64) ([]byte, error) {
	file, err := os.OpenFile(path, ReadFlags, 0)
	return readOpened(path, file, err, limit)
}

// ReadIfAny is Read, but gives nil for a missing file.
func ReadIfAny(path string, limit int64) ([]byte, error) {
	text, err := Read(path, limit)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return text, err
}

// ReadIn is Read for a name under dir, which no symbolic link may lead out of.
func ReadIn(dir, name string, limit int64) ([]byte, error) {
	file, _, err := beneath.OpenFile(dir, name, os.O_RDONLY, beneath.InnerLinks)
	return readOpened(dir+"/"+name, file, err, limit)
}

func readOpened(path string, file *os.File, err error, limit int64) ([]byte, error) {
	if err != nil {
		return nil, OpenError(path, err)
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, OpenError(path, beneath.ErrNotRegular)
	}
	return ReadAll(path, file, limit)
}

// OpenError gives a fault type to the error from opening a file that the user named.
func OpenError(path string, err error) *fault.Error {
	if errors.Is(err, beneath.ErrNotRegular) {
		return fault.New(fault.Usage, "%s is not a regular file", path)
	}
	return fault.Opening(path, err)
}

// NotText is the error for a value that is not UTF-8, where storing it would silently change it.
func NotText(what, value, place string) *fault.Error {
	return fault.New(fault.Usage, "%s: %.200q is not UTF-8, so %s cannot hold it", what, value, place).Hint("if it is a path, rename it")
}

// ReadAll reads to the end, and refuses more than limit bytes.
func ReadAll(name string, from io.Reader, limit int64) ([]byte, error) {
	if file, isFile := from.(*os.File); isFile && unread(file) > limit {
		return nil, TooLarge(name, limit)
	}
	data, err := io.ReadAll(io.LimitReader(from, limit+1))
	if err != nil {
		return nil, OpenError(name, err)
	}
	if int64(len(data)) > limit {
		return nil, TooLarge(name, limit)
	}
	return data, nil
}

// unread is how many bytes a regular file has left, and zero for any other.
func unread(file *os.File) int64 {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return 0
	}
	offset, _ := file.Seek(0, io.SeekCurrent)
	return info.Size() - offset
}

// TooLarge is the refusal of a file past its limit.
func TooLarge(name string, limit int64) *fault.Error {
	return fault.New(fault.TooLarge, "%s is larger than %s, the limit for such a file", name, units.FormatSize(limit))
}

// Lines decodes UTF-8, or UTF-16 with a byte order mark, and splits it at LF, CRLF or CR.
// Line n of the file is at index n-1, and a final line end leaves an empty last element.
func Lines(kind fault.Type, name string, data []byte) ([]string, error) {
	decoded, _, err := transform.Bytes(decoder(), data)
	if err != nil {
		return nil, fault.New(kind, "%s: %w", name, err).Hint("save the file as UTF-8")
	}
	text := strings.ReplaceAll(strings.ReplaceAll(string(decoded), "\r\n", "\n"), "\r", "\n")
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return nil, fault.New(kind, "%s:%d: this is not UTF-8 text", name, i+1).Hint("save the file as UTF-8")
		}
	}
	return lines, nil
}

// Text is Lines as one string, with LF line ends.
func Text(kind fault.Type, name string, data []byte) (string, error) {
	lines, err := Lines(kind, name, data)
	return strings.Join(lines, "\n"), err
}
