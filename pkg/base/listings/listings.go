// Package listings remembers what directories contain, so that a repeated search lists only those that have changed.
//
//	memory := listings.Load(file)
//	entries, err := memory.List(dir)
//	memory.Save()
//
// The kernel sets a directory's change time whenever an entry is added, removed or renamed, and no program can set it back.
// So a listing is used again only while the directory has the same inode and change time.
package listings

import (
	"encoding/binary"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/beneath"
)

// exactTimes are the file systems whose change times can be relied on. A network's or FUSE's may be cached, or made up.
var exactTimes = []int64{unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC}

// The file is written again once worthSaving listings are new, and at least one in every worthShare.
const worthSaving, worthShare = 32, 20

// state is a directory at one moment.
type state struct{ device, inode, changed uint64 }

func stateOf(stat *unix.Stat_t) state { return state{stat.Dev, stat.Ino, uint64(stat.Ctim.Nano())} }

// Memory can list for several goroutines at once.
type Memory struct {
	file   string
	stored map[state]string
	// loaded is a time before any directory was looked at.
	loaded int64

	mu sync.Mutex
	// met are the listings that this search has used. Only they are saved.
	met   []listing
	added int
}

// listing has, for each entry, a byte for its type, its name and a slash.
type listing struct {
	state
	text string
}

// Load takes a missing or damaged file for an empty one. With no file name, nothing is remembered.
func Load(file string) *Memory {
	content, _ := os.ReadFile(file)
	return &Memory{file: file, stored: decode(content), loaded: beneath.Now()}
}

// recall returns the entries of a directory that has not changed since it was listed.
func (m *Memory) recall(stat *unix.Stat_t) ([]beneath.Entry, bool) {
	text, found := m.stored[stateOf(stat)]
	if !found {
		return nil, false
	}
	m.meet(listing{stateOf(stat), text}, 0)
	entries := make([]beneath.Entry, strings.Count(text, "/"))
	for i := range entries {
		entries[i].Type = types[text[0]-'0']
		entries[i].Name, text, _ = strings.Cut(text[1:], "/")
	}
	return entries, true
}

func (m *Memory) meet(l listing, added int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.met, m.added = append(m.met, l), m.added+added
}

// Enter opens a directory for List. One that it remembers is opened in a cheaper way.
func (m *Memory) Enter(parent *beneath.Dir, name string) (*beneath.Dir, error) {
	if len(m.stored) > 0 {
		if dir, err := parent.Reach(name); err == nil {
			if _, found := m.stored[stateOf(&dir.Stat)]; found {
				return dir, nil
			}
			dir.Close()
		}
	}
	return parent.Enter(name, beneath.Reading)
}

// List returns a directory's entries, as they are at the time of the call.
func (m *Memory) List(dir *beneath.Dir) ([]beneath.Entry, error) {
	var stat unix.Stat_t
	if m.file == "" || unix.Fstat(dir.Fd(), &stat) != nil {
		return dir.List()
	}
	if entries, found := m.recall(&stat); found {
		return entries, nil
	}
	entries, err := dir.List()
	if err == nil && beneath.Stamp(&stat, m.loaded) != 0 && staysOpen(&stat) && hasExactTimes(dir) {
		m.meet(listing{stateOf(&stat), textOf(entries)}, 1)
	}
	return entries, err
}

// ListAt is List for a path that the caller trusts, below an open directory. It follows links.
func (m *Memory) ListAt(at int, path string) ([]beneath.Entry, error) {
	var stat unix.Stat_t
	if len(m.stored) > 0 && unix.Fstatat(at, path, &stat, 0) == nil {
		if entries, found := m.recall(&stat); found {
			return entries, nil
		}
	}
	dir, err := beneath.OpenTrusted(at, path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return m.List(dir)
}

// staysOpen reports whether only a change to the directory can take away this user's right to list it.
func staysOpen(stat *unix.Stat_t) bool {
	user := os.Geteuid()
	return stat.Mode&0o500 == 0o500 && (user == 0 || int(stat.Uid) == user)
}

// hasExactTimes reports whether the directory's change time shows every change of its listing.
func hasExactTimes(dir *beneath.Dir) bool {
	var system unix.Statfs_t
	var stat unix.Statx_t
	if unix.Fstatfs(dir.Fd(), &system) != nil || unix.Statx(dir.Fd(), "", unix.AT_EMPTY_PATH, 0, &stat) != nil {
		return false
	}
	// A 9p share reports the type of its server's file system. Unlike those, it cannot mark a file as immutable.
	local := slices.Contains(exactTimes, system.Type) && stat.Attributes_mask&unix.STATX_ATTR_IMMUTABLE != 0
	// Unlocking an encrypted directory changes every name in it, and not its change time.
	return local && stat.Attributes&unix.STATX_ATTR_ENCRYPTED == 0
}

// Save may fail, which only makes the next search slower.
func (m *Memory) Save() {
	if m.added >= max(worthSaving, len(m.met)/worthShare) {
		_ = atomicfile.ReplaceUnder(filepath.Dir(m.file), filepath.Base(m.file), encode(m.met), 0o600, atomicfile.Volatile)
	}
}

var types = []fs.FileMode{0, fs.ModeDir, fs.ModeSymlink, fs.ModeSocket, fs.ModeNamedPipe, fs.ModeDevice, fs.ModeDevice | fs.ModeCharDevice}

func textOf(entries []beneath.Entry) string {
	var text []byte
	for _, entry := range entries {
		text = append(text, '0'+byte(slices.Index(types, entry.Type)))
		text = append(append(text, entry.Name...), '/')
	}
	return string(text)
}

// The file has format, then each listing behind its state and its length, then a checksum of all that.
const (
	format     = "listings 1\n"
	headerSize = 4 * 8
)

var order = binary.LittleEndian

func encode(all []listing) []byte {
	content := []byte(format)
	for _, l := range all {
		for _, number := range [...]uint64{l.device, l.inode, l.changed, uint64(len(l.text))} {
			content = order.AppendUint64(content, number)
		}
		content = append(content, l.text...)
	}
	return order.AppendUint32(content, crc32.ChecksumIEEE(content))
}

func decode(content []byte) map[state]string {
	end := len(content) - crc32.Size
	if end < len(format) || string(content[:len(format)]) != format || order.Uint32(content[end:]) != crc32.ChecksumIEEE(content[:end]) {
		return nil
	}
	stored, text := map[state]string{}, string(content)
	for at := len(format); at < end; {
		header := content[at:]
		next := at + headerSize + int(order.Uint64(header[24:]))
		stored[state{order.Uint64(header), order.Uint64(header[8:]), order.Uint64(header[16:])}] = text[at+headerSize : next]
		at = next
	}
	return stored
}
