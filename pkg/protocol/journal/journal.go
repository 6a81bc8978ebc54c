// Package journal has the entries that a sandbox's supervisor writes about each change to a project. The supervisor's requests to
// the keeper are entries too. The keeper is the helper outside the sandbox that saves and checks files. There is about one entry
// for each system call, so the encoding is binary and not JSON.
//
// Each entry has a checksum, so a reader stops cleanly at an entry that a power cut left half written.
package journal

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/protocol/change"
)

// Kind says what an entry means.
type Kind uint8

// The entries of a journal.
const (
	// Root and Header come first, and make up the Owner.
	Root Kind = iota + 1
	Header
	// Found is what was at a path just before the sandbox touched it. A link's target is in Text.
	Found
	// Kept is the keeper's own copy of a Found, in case a power cut loses the supervisor's.
	Kept
	// Resumed is Found for a file that is as the sandbox last left it.
	Resumed
	// Left is what the sandbox left at a path.
	Left
	// Unsure is Left for a file that someone else may have written too.
	Unsure
	// Refused is an operation that failed, for the reason in Text. State has the content, if there was any.
	Refused
	// Withheld is Refused for a file whose writer was told that the write succeeded.
	Withheld
	// WithheldFromGit is Withheld where that writer was git.
	WithheldFromGit
	// Shared says that someone else had the file open for writing too, so that its latest changes may be theirs.
	Shared
)

// The questions to the keeper. It answers Granted or Refused.
const (
	// KeepUnlinked and KeepOverwritten ask for a file's content to be saved, before the file loses its name or is written in
	// place. Text is RunsLater if the host acts on the file.
	KeepUnlinked Kind = iota + 32
	KeepOverwritten
	// Save asks for a copy of what the sandbox has just written, before anyone edits it.
	Save
	// VetFile, VetGitConfig and VetGitPointer ask whether the content in Text is allowed at a path that the host acts on.
	VetFile
	VetGitConfig
	VetGitPointer
	// VetAdopted asks the same of a git configuration that exists already, but was an ordinary file until now.
	VetAdopted
	// VetMoved asks the same of a git configuration that is about to move along with its directory.
	VetMoved
	// Compare asks whether a hidden file that git tracks holds just the content in Text, and is executable only if State is.
	Compare
	// Granted has the State, with the name of the saved content. After one of the Vet questions, Text has the paths that the file
	// refers to, separated by NULs.
	Granted
)

// RunsLater is the usual reason for a refusal.
const RunsLater = "the user's machine would run it automatically"

// MaxVetted is the size of the largest file that can be checked by the Vet questions.
const MaxVetted = 1 << 20

// Entry is a fact, a question or an answer.
type Entry struct {
	Kind Kind
	// Tree is an index into the watched directories, and Path is relative to that one.
	Tree  int
	Path  string
	State change.State
	// Changed is the file's ctime, which unlike its other times cannot be forged.
	Changed int64
	Text    string
}

// Describe fills in what stat(2) says of the entry's path.
func (e Entry) Describe(stat *unix.Stat_t) Entry {
	e.State, e.Changed = change.State{Mode: stat.Mode, UID: stat.Uid, GID: stat.Gid}, stat.Ctim.Nano()
	if e.State.IsFile() {
		e.State.Size, e.State.Modified, e.State.Inode = stat.Size, stat.Mtim.Nano(), stat.Ino
	}
	return e
}

const (
	frameSize = 8
	maxEntry  = 2 * MaxVetted
)

// ErrDamaged is the error for bytes that are no entry.
var ErrDamaged = errors.New("damaged journal entry")

// Append adds the entry's bytes to a buffer.
func (e Entry) Append(buffer []byte) []byte {
	start, s := len(buffer), e.State
	buffer = append(buffer, make([]byte, frameSize)...)
	for _, number := range [...]int64{int64(e.Kind), int64(e.Tree), int64(s.Mode), int64(s.UID), int64(s.GID), s.Size, s.Modified, int64(s.Inode), e.Changed} {
		buffer = binary.AppendVarint(buffer, number)
	}
	for _, text := range [...]string{e.Path, s.Sum, s.Blob, e.Text} {
		buffer = append(binary.AppendVarint(buffer, int64(len(text))), text...)
	}
	body := buffer[start+frameSize:]
	binary.LittleEndian.PutUint32(buffer[start:], uint32(len(body)))
	binary.LittleEndian.PutUint32(buffer[start+4:], crc32.ChecksumIEEE(body))
	return buffer
}

// Read returns the next entry, and how many bytes it took.
func Read(from io.Reader) (Entry, int, error) {
	var frame [frameSize]byte
	if _, err := io.ReadFull(from, frame[:]); err != nil {
		return Entry{}, 0, err
	}
	size := binary.LittleEndian.Uint32(frame[:])
	if size == 0 || size > maxEntry {
		return Entry{}, 0, ErrDamaged
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(from, body); err != nil {
		return Entry{}, 0, err
	}
	if crc32.ChecksumIEEE(body) != binary.LittleEndian.Uint32(frame[4:]) {
		return Entry{}, 0, ErrDamaged
	}
	number := func() int64 {
		value, length := binary.Varint(body)
		body = body[max(length, 0):]
		return value
	}
	text := func() string {
		length := min(max(number(), 0), int64(len(body)))
		value := string(body[:length])
		body = body[length:]
		return value
	}
	e := Entry{Kind: Kind(number()), Tree: int(number())}
	e.State = change.State{Mode: uint32(number()), UID: uint32(number()), GID: uint32(number()), Size: number(), Modified: number(), Inode: uint64(number())}
	e.Changed, e.Path, e.State.Sum, e.State.Blob, e.Text = number(), text(), text(), text(), text()
	return e, frameSize + int(size), nil
}
