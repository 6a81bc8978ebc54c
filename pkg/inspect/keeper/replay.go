package keeper

import (
	"bufio"
	"io"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/inspect/snapshot"
	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/protocol/journal"
	"github.com/spore/spore/pkg/sandbox"
)

// row is an unbroken run of the sandbox's changes to one path.
type row struct {
	where
	before, after journal.Entry
	doubt         change.Doubt
}

func (r *row) isEmpty() bool { return !r.before.State.Exists() && !r.after.State.Exists() }

// replay is how far a journal has been read.
type replay struct {
	offset int64
	// last has the file that the sandbox left at each path. unfinished has the paths that it is still changing.
	last       map[where]journal.Entry
	unfinished map[where]bool
	// named has the blobs that a journal entry refers to. spare has the blobs that the keeper wrote down itself.
	named map[string]bool
	spare []journal.Entry
}

func newReplay() replay {
	return replay{last: map[where]journal.Entry{}, unfinished: map[where]bool{}, named: map[string]bool{}}
}

// batch is what one part of a journal says.
type batch struct {
	rows     []*row
	latest   map[where]*row
	refusals []journal.Entry
	refused  map[refusal]int
}

type refusal struct {
	where
	kind journal.Kind
}

// read reads up to an offset, or up to the first damaged entry.
func (r *replay) read(file io.ReaderAt, upTo int64, roots []string) *batch {
	owners := make([]unix.Stat_t, len(roots))
	for i, root := range roots {
		_ = unix.Lstat(root, &owners[i])
	}
	b := &batch{latest: map[where]*row{}, refused: map[refusal]int{}}
	for entries := bufio.NewReaderSize(io.NewSectionReader(file, r.offset, upTo-r.offset), 64<<10); ; {
		entry, size, err := journal.Read(entries)
		if err != nil || entry.Tree >= len(roots) {
			return b
		}
		r.offset += int64(size)
		if s, root := &entry.State, &owners[entry.Tree]; s.Exists() && s.Name() == "" { // or the keeper has seen it itself
			s.UID, s.GID = sandbox.HostID(s.UID, root.Uid), sandbox.HostID(s.GID, root.Gid)
		}
		r.take(b, entry)
	}
}

func (r *replay) take(b *batch, entry journal.Entry) {
	switch at := (where{entry.Tree, entry.Path}); entry.Kind {
	case journal.Found:
		r.unfinished[at], r.named[entry.State.Blob] = true, true
		b.begin(at, entry)
		r.remember(at, entry)
	case journal.Resumed:
		r.unfinished[at] = true
	case journal.Left:
		r.leave(b, entry, "")
	case journal.Unsure:
		r.leave(b, entry, change.Background)
	case journal.Shared:
		if current := b.latest[at]; current != nil {
			current.doubt = change.Background
		}
	case journal.Kept:
		r.spare = append(r.spare, entry)
	case journal.Refused, journal.Withheld, journal.WithheldFromGit:
		if i, again := b.refused[refusal{at, entry.Kind}]; again {
			b.refusals[i] = entry
		} else {
			b.refused[refusal{at, entry.Kind}], b.refusals = len(b.refusals), append(b.refusals, entry)
		}
	}
}

func (b *batch) begin(at where, before journal.Entry) *row {
	// A long job may make and remove any number of files, which must not pile up here.
	if len(b.rows) == cap(b.rows) {
		b.rows = slices.DeleteFunc(b.rows, func(r *row) bool { return r.isEmpty() && b.latest[r.where] != r })
		b.rows = slices.Grow(b.rows, len(b.rows))
	}
	begun := &row{where: at, before: before, after: before}
	b.rows, b.latest[at] = append(b.rows, begun), begun
	return begun
}

func (r *replay) leave(b *batch, entry journal.Entry, doubt change.Doubt) {
	at := where{entry.Tree, entry.Path}
	delete(r.unfinished, at)
	// A file that was opened but not written still matches its saved copy.
	if earlier := r.last[at]; entry.State.IsFile() && earlier.State.Version() == entry.State.Version() && earlier.Changed == entry.Changed && earlier.State.Mode == entry.State.Mode && entry.State.Name() == "" {
		entry.State = earlier.State
	}
	current := b.latest[at]
	if current == nil || current.doubt != doubt {
		current = b.begin(at, r.last[at])
	}
	if current.after, current.doubt = entry, doubt; current.isEmpty() {
		delete(b.latest, at)
	}
	r.remember(at, entry)
}

func (r *replay) remember(at where, entry journal.Entry) {
	if r.last[at] = entry; !entry.State.Exists() {
		delete(r.last, at)
	}
}

// finish completes the journal of a sandbox that has ended, from what is in the trees now. There is nothing to do unless the
// supervisor was killed or the power was cut.
func (k *Keeper) finish(b *batch, crashed bool) {
	info, err := k.file.Stat()
	if err != nil {
		return
	}
	if crashed {
		for _, found := range k.orphans() {
			if !k.named[found.State.Blob] {
				k.take(b, found)
			}
		}
	}
	for at := range k.unfinished {
		now, err := k.look(at)
		if err != nil && !beneath.Gone(err) {
			continue
		}
		// Nobody knows when the sandbox last wrote a file that it had open.
		var doubt change.Doubt
		if now.Changed > info.ModTime().Add(time.Second).UnixNano() {
			doubt = change.Crash
		}
		k.leave(b, now, doubt)
	}
}

func (k *Keeper) look(at where) (journal.Entry, error) {
	entry := journal.Entry{Tree: at.tree, Path: at.path}
	err := beneath.At(k.roots[at.tree], at.path, beneath.Reading, func(dir *beneath.Dir, name string) error {
		var stat unix.Stat_t
		if err := dir.Lstat(name, &stat); err != nil {
			return err
		}
		if entry = entry.Describe(&stat); entry.State.IsLink() {
			target, _ := dir.Readlink(name)
			entry.Text = string(target)
		}
		return nil
	})
	return entry, err
}

// orphans describes this journal's blobs from the blobs alone, without reading the journal. They are in the order in which they
// were made.
func (k *Keeper) orphans() []journal.Entry {
	entries, _ := os.ReadDir(string(k.store))
	ordered := map[int]journal.Entry{}
	for _, entry := range entries {
		parts := strings.SplitN(entry.Name(), ".", 4)
		var stat unix.Stat_t
		if len(parts) < 4 || parts[0] != k.name || snapshot.BlobOf(entry.Name()) != entry.Name() || unix.Lstat(filepath.Join(string(k.store), entry.Name()), &stat) != nil {
			continue
		}
		serial, _ := strconv.Atoi(parts[1])
		found := journal.Entry{Kind: journal.Found}.Describe(&stat)
		found.Tree, _ = strconv.Atoi(parts[2])
		found.Path, _ = url.PathUnescape(parts[3])
		if found.State.Blob = entry.Name(); found.Tree >= 0 && found.Tree < len(k.roots) && filepath.IsLocal(found.Path) {
			ordered[serial] = found
		}
	}
	var found []journal.Entry
	for _, serial := range slices.Sorted(maps.Keys(ordered)) {
		found = append(found, ordered[serial])
	}
	for _, entry := range k.spare {
		entry.Kind = journal.Found
		found = append(found, entry)
	}
	return found
}
