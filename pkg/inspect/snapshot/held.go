package snapshot

import (
	"cmp"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/beneath"
)

// A program can go on writing a file that has been deleted. The blob is then a copy, and has a companion entry. Under the first
// suffix, the companion is a hard link to the file itself. Under the second, it is an empty note that no link was made. No
// blob's name has a comma.
const (
	HeldSuffix = ",held"
	lostSuffix = ",lost"
)

const whyIncomplete = "a program had it open when the agent removed it, and whatever that wrote to it afterwards is missing"

// BlobOf returns the name of the blob that an entry of the store belongs to. The entry is the blob or its companion.
func BlobOf(entry string) string {
	blob, _, _ := strings.Cut(entry, ",")
	return blob
}

// Hold makes a blob's companion. With mayLink, it is a hard link to the file if possible.
func (s Store) Hold(blob string, dir *beneath.Dir, name string, mayLink bool) error {
	if mayLink && dir.Link(name, s.path(blob+HeldSuffix)) == nil {
		return nil
	}
	return os.WriteFile(s.path(blob+lostSuffix), nil, 0o600)
}

// findHeld makes each step restore the very file that a program had open, and not the copy. If that file was not linked, the
// step reports that later writes are missing.
func (p *Plan) findHeld() {
	for _, s := range p.steps {
		blob := cmp.Or(s.After.Blob, s.mergedFrom)
		if blob == "" || !s.needsContent() {
			continue
		}
		var stat unix.Stat_t
		held := unix.Lstat(p.store.path(blob+HeldSuffix), &stat) == nil
		if held && blob == s.After.Blob {
			s.After.Blob, s.After.Sum, s.After.Size, s.After.Modified = blob+HeldSuffix, "", stat.Size, stat.Mtim.Nano()
		} else {
			s.incomplete = held || unix.Lstat(p.store.path(blob+lostSuffix), &stat) == nil
		}
	}
}

func (s *step) isHeld() bool { return strings.HasSuffix(s.After.Blob, HeldSuffix) }

// linkHeld uses the file itself as the draft, so that whatever its program writes from now on arrives too. It fails if the
// store has moved to another file system, where nothing writes to the file.
func (p *Plan) linkHeld(s *step, stage *beneath.Dir, draft string) bool {
	return s.isHeld() && unix.Linkat(unix.AT_FDCWD, p.store.path(s.After.Blob), stage.Fd(), draft, 0) == nil && stage.Chmod(draft, s.After.Mode) == nil
}
