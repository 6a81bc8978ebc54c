package snapshot

import (
	"cmp"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/protocol/change"
)

// report notes the change from was to is, either of which may be nil, and the loss of all that was in a directory.
func (s *scan) report(dir *beneath.Dir, prefix string, was, is *node) {
	if s.Store == "" || s.err != nil || !was.covered() && is == nil {
		return
	}
	var before, after change.State
	name, at := cmp.Or(was, is).name, dir.Stat.Ctim.Nano()
	if was != nil {
		before = was.State
	}
	if is != nil {
		after, at = is.State, cmp.Or(is.stamp, s.now)
	}
	if before.Same(after) {
		return
	}
	if before.IsDir() && !after.IsDir() {
		for _, child := range was.children {
			s.report(dir, prefix+name+"/", child, nil)
		}
	}
	c := change.Change{Dir: s.tree.root, Path: prefix + name, At: at}.Between(before, after)
	if after.IsFile() && s.movedIn(dir, is) {
		c.Doubt = change.MovedIn
	}
	s.changes = append(s.changes, c)
	s.err = cmp.Or(s.err, s.pack.copyTo(s.Store, was), s.pack.copyTo(s.Store, is))
}

// movedIn reports whether a file is older than the last scan, which did not see it.
func (s *scan) movedIn(dir *beneath.Dir, file *node) bool {
	if born, known := dir.Born(file.name); !known || born >= s.tree.scanned {
		return false
	}
	if s.inodes == nil {
		s.inodes = map[uint64]bool{}
		s.tree.top.each(func(n *node) { s.inodes[n.inode] = true })
	}
	return !s.inodes[file.inode]
}
