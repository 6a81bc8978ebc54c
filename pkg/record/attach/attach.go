// Package attach copies a message's files into a workspace.
package attach

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/record/workspace"
)

// The limits on a message's attachments.
const (
	MaxFiles = 100
	MaxBytes = 2 << 30
)

// File is a file that goes with a message: the one at Path, or else Content under Name.
type File struct {
	Path    string
	Name    string
	Content io.Reader
}

// Spool returns the attachment at path. A pipe is read to its end now, into an unnamed temporary file. So a sender that is
// killed meanwhile leaves nothing behind, and never mistakes the death of the pipe's writer for the end of the data.
func Spool(path string) (File, error) {
	if info, err := os.Stat(path); err != nil || info.Mode()&fs.ModeNamedPipe == 0 {
		return File{Path: path}, nil //nolint:nilerr // sending it says what is wrong
	}
	pipe, err := os.Open(path)
	if err != nil {
		return File{}, textfile.OpenError(path, err)
	}
	defer pipe.Close()
	spool, err := os.CreateTemp("", "spore-")
	if err != nil {
		return File{}, fault.New(fault.Usage, "cannot make a temporary copy of %s: %w", path, err).Hint("set TMPDIR, or attach a file")
	}
	_ = os.Remove(spool.Name())
	size, err := io.Copy(spool, io.LimitReader(pipe, MaxBytes+1))
	if size > MaxBytes {
		err = textfile.TooLarge(path, MaxBytes)
	}
	if err != nil {
		_ = spool.Close()
		return File{}, err
	}
	return File{Name: path, Content: spooled{io.NewSectionReader(spool, 0, size), spool}}, nil
}

// spooled frees its disk space once it has been read, since its process may go on to run the turn.
type spooled struct {
	content io.Reader
	file    *os.File
}

func (s spooled) Read(into []byte) (int, error) {
	n, err := s.content.Read(into)
	if err != nil {
		_ = s.file.Close()
	}
	return n, err
}

// Stored are a message's files, copied into a directory of their own in the workspace.
type Stored struct {
	ws    workspace.Workspace
	dir   string
	Files []event.File
}

// Store copies all the files to disk, or none of them.
func Store(ws workspace.Workspace, all []File, freeFloor int64) (Stored, error) {
	if len(all) == 0 {
		return Stored{}, nil
	}
	if len(all) > MaxFiles {
		return Stored{}, fault.New(fault.TooLarge, "%d attachments are past the limit of %d", len(all), MaxFiles).Hint("put them in %s", ws.Path(workspace.Data))
	}
	stored := Stored{ws: ws, dir: filepath.Join(workspace.Attachments, strings.ToLower(rand.Text()[:8]))}
	err := os.Mkdir(ws.Path(stored.dir), 0o755)
	for i := 0; err == nil && i < len(all); i++ {
		err = stored.add(all[i], freeFloor)
	}
	if err == nil {
		err = atomicfile.Sync(ws.Path(stored.dir), ws.Path(workspace.Attachments))
	}
	if err != nil {
		stored.Discard()
	}
	return stored, err
}

// Copies are the stored files, as attachments.
func (a *Stored) Copies() (all []File) {
	for _, file := range a.Files {
		all = append(all, File{Path: a.ws.Path(file.Path)})
	}
	return all
}

// Discard removes the copies, for a message that was not sent after all.
func (a *Stored) Discard() {
	if a.dir != "" {
		_ = os.RemoveAll(a.ws.Path(a.dir))
	}
}

func (a *Stored) add(attachment File, freeFloor int64) error {
	if attachment.Path != "" {
		source, err := a.openSource(attachment.Path, freeFloor)
		if err != nil {
			return err
		}
		defer source.Close()
		attachment.Content = source
		if attachment.Name == "" {
			attachment.Name = attachment.Path
		}
	}
	target, err := a.create(attachment.Name)
	if err != nil {
		return err
	}
	defer target.Close()
	size, err := io.Copy(target, io.LimitReader(attachment.Content, MaxBytes+1))
	if err != nil {
		return err
	}
	if size > MaxBytes {
		return textfile.TooLarge(attachment.Name, MaxBytes)
	}
	head := make([]byte, 12)
	length, _ := target.ReadAt(head, 0)
	a.Files = append(a.Files, event.File{Path: filepath.Join(a.dir, filepath.Base(target.Name())), Bytes: size, MIME: message.MediaType(head[:length])})
	return target.Sync()
}

// openSource takes pipes too, for the shell's <(...).
func (a *Stored) openSource(path string, freeFloor int64) (*os.File, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, textfile.OpenError(path, err)
	case info.IsDir() || info.Mode()&fs.ModeDevice != 0:
		return nil, fault.New(fault.Usage, "%s is not a file", path).Hint("attach files one by one, or as an archive")
	case a.ws.IsRecord(info):
		return nil, fault.New(fault.Usage, "%s is the spore's own record", path).Hint("the agent reads that with $SPORE_SQL")
	case info.Size() > MaxBytes:
		return nil, textfile.TooLarge(path, MaxBytes)
	case workspace.FreeSpace(a.ws.Dir)-info.Size() < freeFloor:
		return nil, fault.New(fault.DiskFull, "a copy of %s would leave less free disk space than freeFloor allows", path).Hint("free some space")
	}
	source, err := os.Open(path)
	if err != nil {
		return nil, textfile.OpenError(path, err)
	}
	return source, nil
}

// create uses only the last part of a name, which may come from a stranger. It adds a number if the name is taken.
func (a *Stored) create(name string) (*os.File, error) {
	name = plain.Tail(filepath.Base(plain.Line(name, 4096)), 60)
	if name == "." || name == ".." || name == "/" {
		name = "attachment"
	}
	for prefix, n := "", 2; ; prefix, n = strconv.Itoa(n)+"-", n+1 {
		file, err := os.OpenFile(a.ws.Path(a.dir, prefix+name), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o644)
		if !errors.Is(err, fs.ErrExist) {
			return file, err
		}
	}
}
