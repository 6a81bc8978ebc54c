package project

import (
	"bytes"
	"encoding/binary"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/base/listings"
)

// listedEntries is the most entries for which listing after each call is cheaper than watching. Ending a watch takes some
// milliseconds.
const listedEntries = 200

// lookout tracks the directories where a new secret could appear. Each is either watched with inotify, or listed again each
// time.
type lookout struct {
	// mu is for watch and note, which the survey calls from several goroutines.
	mu      sync.Mutex
	inotify int
	entries int
	watched map[int32]place
	listed  map[string]place
	// known has the prefixes of the directories that were entered, except those inside packages, build output and git
	// directories.
	known map[string]bool
}

func newLookout() *lookout {
	return &lookout{watched: map[int32]place{}, listed: map[string]place{}, known: map[string]bool{}}
}

// watch must be called before a directory is listed, so that no new entry is missed.
func (l *lookout) watch(at place) (watch int32) {
	if at.inPackages || at.inBuilt || at.inGit {
		return 0
	}
	l.mu.Lock()
	if l.known[at.prefix] = true; l.entries >= listedEntries && l.inotify == 0 {
		l.inotify, _ = unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	}
	inotify := l.inotify
	if l.mu.Unlock(); inotify <= 0 {
		return 0
	}
	number, _ := unix.InotifyAddWatch(inotify, "/proc/self/fd/"+strconv.Itoa(at.dir.Fd()), unix.IN_CREATE|unix.IN_CLOSE_WRITE|unix.IN_MOVED_TO)
	return int32(number)
}

// note follows the listing, which tells more about the place.
func (l *lookout) note(at place, watch int32, entries int) {
	if at.inPackages || at.inBuilt || at.inGit {
		return
	}
	l.mu.Lock()
	l.entries += entries
	if l.mu.Unlock(); watch <= 0 && entries >= listedEntries {
		watch = l.watch(at)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if watch > 0 {
		l.watched[watch] = at
		delete(l.listed, at.prefix)
	} else {
		l.listed[at.prefix] = at
	}
}

// changed returns the names that have changed in each watched directory. If events were lost, it returns every directory with
// no names.
func (l *lookout) changed() map[int32]map[string]bool {
	names, lost := map[int32]map[string]bool{}, false
	for buffer := make([]byte, 16<<10); l.inotify > 0; {
		n, _ := unix.Read(l.inotify, buffer)
		if n <= 0 {
			break
		}
		for events := buffer[:n]; len(events) >= unix.SizeofInotifyEvent; {
			watch, end := int32(binary.NativeEndian.Uint32(events)), unix.SizeofInotifyEvent+binary.NativeEndian.Uint32(events[12:])
			if name := bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00"); len(name) > 0 {
				if names[watch] == nil {
					names[watch] = map[string]bool{}
				}
				names[watch][string(name)] = true
			}
			events, lost = events[end:], lost || watch < 0
		}
	}
	if lost {
		for watch := range l.watched {
			names[watch] = nil
		}
	}
	return names
}

// LookAgain learns the secret values that have appeared since the survey. It hides no more files.
func (g *Guard) LookAgain() error {
	if g.lookout == nil {
		return nil
	}
	g.clean.now = beneath.Now()
	unused := Survey{StandIns: map[string]string{}}
	w := &walk{root: g.Root, listings: &listings.Memory{}, lookout: g.lookout, closed: func(string) {}}
	w.visit = func(at *place, entry beneath.Entry) bool {
		if entry.Type.IsDir() && (g.isHidden(at.prefix+entry.Name) || isPackagesOrGit(entry.Name)) {
			return false
		}
		return !g.conceal(at, entry, &unused)
	}
	for _, at := range slices.Collect(maps.Values(g.lookout.listed)) {
		w.revisit(at, nil)
	}
	for watch, names := range g.lookout.changed() {
		if at, known := g.lookout.watched[watch]; known {
			w.revisit(at, names)
		}
	}
	return w.err()
}

// revisit visits the named entries of a directory or, with no names, all. It enters only the directories that are new.
func (w *walk) revisit(at place, names map[string]bool) {
	var err error
	if at.dir, err = beneath.Open(filepath.Join(w.root, at.prefix), beneath.Reading); err != nil {
		return // it has gone, or the sandbox cannot read it either
	}
	defer at.dir.Close()
	var entries []beneath.Entry
	if names == nil {
		if w.lookout.inotify > 0 { // inotify is already open, so another watch is cheap
			w.lookout.note(at, w.lookout.watch(at), 0)
		}
		entries, _ = at.dir.List()
	}
	for name := range names {
		var stat unix.Stat_t
		if at.dir.Lstat(name, &stat) == nil {
			kind, known := map[uint32]fs.FileMode{unix.S_IFREG: 0, unix.S_IFDIR: fs.ModeDir, unix.S_IFLNK: fs.ModeSymlink}[stat.Mode&unix.S_IFMT]
			if known {
				entries = append(entries, beneath.Entry{Name: name, Type: kind})
			}
		}
	}
	for _, entry := range entries {
		if w.visit(&at, entry) && entry.Type.IsDir() && (names != nil || !w.lookout.known[at.prefix+entry.Name+"/"]) {
			w.withTeam(func() { w.enter(at, entry.Name) })
		}
	}
}
