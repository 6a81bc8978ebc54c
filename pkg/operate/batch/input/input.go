// Package input reads the items of a batch: files, or the rows of a JSONL or CSV file. It keeps only one item in memory at a
// time.
package input

import (
	"bufio"
	"bytes"
	"io"
	"iter"
	"math"
	"os"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/attach"
)

// MaxRowBytes is about a million tokens.
const MaxRowBytes = 4 << 20

// Item is one prompt of a batch.
type Item struct {
	// ID is the file's path, the row's id, or else the row's number. Numbered is set if it is the number, which can change
	// when the file is edited.
	ID       string
	Numbered bool
	// Text and Files are what the model is given.
	Text  string
	Files []attach.File
	// Fields are all of the row's fields, including those that the model is not given.
	Fields []Field
}

// Source yields the same items each time that it is ranged over. It stops after an error.
type Source = iter.Seq2[Item, error]

// Files has an item for each path.
func Files(paths []string) Source {
	return func(yield func(Item, error) bool) {
		for _, path := range paths {
			if !yield(fileItem(path), nil) {
				return
			}
		}
	}
}

func fileItem(path string) Item { return Item{ID: path, Files: []attach.File{{Path: path}}} }

// File is an input that can be read more than once.
type File struct {
	name string
	file *os.File
	// start is the offset that the file had when it was opened. A shell may have read part of stdin.
	start int64
}

// Open opens a path, or stdin for "-". A pipe is first copied to an unlinked temporary file.
func Open(path string) (_ *File, err error) {
	f := &File{name: "stdin", file: os.Stdin}
	if path != "-" {
		f.name = path
		if f.file, err = os.Open(path); err != nil {
			return nil, textfile.OpenError(path, err)
		}
	}
	if info, err := f.file.Stat(); err == nil && info.Mode().IsRegular() {
		f.start, err = f.file.Seek(0, io.SeekCurrent)
		return f, err
	}
	pipe := f.file
	defer pipe.Close()
	if f.file, err = os.CreateTemp("", "spore-"); err != nil {
		return nil, fault.New(fault.Usage, "cannot make a temporary copy of %s: %w", f.name, err).Hint("set TMPDIR, or name a file")
	}
	_ = os.Remove(f.file.Name())
	if _, err := io.Copy(f.file, pipe); err != nil {
		f.Close()
		return nil, textfile.OpenError(f.name, err)
	}
	return f, nil
}

// Close releases the file.
func (f *File) Close() { _ = f.file.Close() }

// Is reports whether path is this very file.
func (f *File) Is(path string) bool {
	ours, _ := f.file.Stat()
	other, err := os.Stat(path)
	return err == nil && os.SameFile(ours, other)
}

// Bytes returns a new reader of the file's bytes, without decoding.
func (f *File) Bytes() io.Reader { return io.NewSectionReader(f.file, f.start, math.MaxInt64-f.start) }

func (f *File) decoded() io.Reader { return textfile.Decode(f.Bytes()) }

// List yields an item for each path in the file. The paths are separated by newlines, or by NULs as from find -print0.
func (f *File) List() Source {
	return func(yield func(Item, error) bool) {
		text := bufio.NewReaderSize(f.decoded(), 8<<10)
		end := byte(0)
		if head, _ := text.Peek(text.Size()); !bytes.Contains(head, []byte{0}) {
			text, end = bufio.NewReaderSize(&lineFeeds{from: text}, 8<<10), '\n'
		}
		for {
			path, err := text.ReadSlice(end)
			if err != nil && err != io.EOF {
				yield(Item{}, fault.New(fault.Usage, "%s is not a list of files: %w", f.name, err).Hint("give rows with --input"))
				return
			}
			if path = bytes.TrimSuffix(path, []byte{end}); len(bytes.TrimSpace(path)) > 0 && !yield(fileItem(string(path)), nil) || err != nil {
				return
			}
		}
	}
}

// lineFeeds turns CRLF and CR into LF.
type lineFeeds struct {
	from    io.Reader
	afterCR bool
}

func (l *lineFeeds) Read(into []byte) (kept int, err error) {
	n, err := l.from.Read(into)
	for _, b := range into[:n] {
		skip := b == '\n' && l.afterCR
		if l.afterCR = b == '\r'; l.afterCR {
			b = '\n'
		}
		if !skip {
			into[kept] = b
			kept++
		}
	}
	return kept, err
}
