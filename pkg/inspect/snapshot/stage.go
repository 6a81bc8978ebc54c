package snapshot

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/protocol/change"
)

// A stage is a directory at the top of a tree. It holds the drafts of files, and files that are being moved. All these names
// are the same on every try, so that the next try can clean up after one that was killed.
const (
	draftPrefix  = "draft-"
	movingPrefix = "moving-"
)

func (p *Plan) stageName() string { return ".spore.undo-" + sum([]byte(p.store))[:8] }

func (s *step) staged(prefix string) string { return prefix + sum([]byte(s.Path))[:32] }

// isMidMove reports whether an earlier try moved a step's file into the stage, and got no further.
func (p *Plan) isMidMove(s *step) bool {
	now, _ := Look(s.Dir, filepath.Join(p.stageName(), s.staged(movingPrefix)))
	return now.IsFile() && now.Size == s.After.Size && now.Modified == s.After.Modified
}

func (p *Plan) stage(root string) (*beneath.Dir, error) {
	if stage := p.stages[root]; stage != nil {
		return stage, nil
	}
	p.clearStage(root)
	err := beneath.At(root, p.stageName(), beneath.Writing, func(dir *beneath.Dir, name string) error {
		if err := dir.Put(name, unix.S_IFDIR|0o700, uint32(os.Geteuid()), uint32(os.Getegid()), nil); err != nil { //nolint:gosec // ids fit
			return &os.PathError{Op: "write in", Path: root, Err: err}
		}
		stage, err := dir.Enter(name, beneath.Writing)
		if err == nil {
			p.stages[root] = stage
		}
		return err
	})
	return p.stages[root], err
}

// clearStage removes the drafts and then the stage, unless that holds the only copy of a moving file.
func (p *Plan) clearStage(root string) {
	_ = beneath.At(root, p.stageName()+"/.", beneath.Writing, func(stage *beneath.Dir, _ string) error {
		entries, err := stage.List()
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name, draftPrefix) {
				_ = stage.Remove(entry.Name)
			}
		}
		return cmp.Or(err, beneath.At(root, p.stageName(), beneath.Writing, (*beneath.Dir).Remove))
	})
}

// Discard drops the drafts.
func (p *Plan) Discard() {
	for _, stage := range p.stages {
		stage.Close()
	}
	clear(p.stages)
	for root := range p.roots {
		p.clearStage(root)
	}
}

// keep saves a durable copy of each file that a step will destroy, if the record has only its size and time.
func (p *Plan) keep() error {
	var names []string
	for _, s := range p.steps {
		if s.inPlace || s.destination != nil || !s.recorded.IsFile() {
			continue
		}
		kept := s.recorded
		if !kept.Kept() || !p.store.has(kept) {
			var err error
			if kept, err = p.store.KeepPresent(s.now, s.recorded, !s.After.Exists()); err != nil {
				return &os.PathError{Op: "keep", Path: s.Abs(), Err: err}
			}
			p.Kept, s.recorded = append(p.Kept, s.Between(kept, s.After)), kept
		}
		names = append(names, kept.Name())
	}
	return p.store.sync(names)
}

// KeepPresent saves the present content as the copy for a recorded state. It does not sync. final means that the file is about
// to be removed or is never written again, so a hard link is enough.
func (s Store) KeepPresent(now Present, state change.State, final bool) (change.State, error) {
	state.Expired, state.Blob = false, "undo-"+rand.Text()
	err := os.MkdirAll(string(s), 0o700)
	if err == nil && final && now.links == 1 &&
		beneath.At(now.dir, now.path, beneath.Reading, func(dir *beneath.Dir, name string) error { return dir.Link(name, s.path(state.Blob)) }) == nil {
		return state, nil
	}
	file, err := now.open()
	if err != nil {
		return state, err
	}
	defer file.Close()
	state.Blob = ""
	state.Sum, state.Size, err = s.Add(file)
	return state, err
}

// draft writes every file's new content to the disk before any path changes, so that a full disk leaves nothing half done.
func (p *Plan) draft() error {
	drafts, ignores := map[string][]string{}, map[string]*Ignores{}
	for _, s := range p.steps {
		if !s.After.IsFile() || s.inPlace {
			continue
		}
		stage, err := p.stage(s.Dir)
		if err != nil {
			return err
		}
		if s.source != nil {
			continue
		}
		name := s.staged(draftPrefix)
		if p.linkHeld(s, stage, name) {
			continue
		}
		err = stage.Create(name, s.After.Mode, s.After.UID, s.After.GID, func(draft *os.File) error { return p.fill(draft, s) })
		if ignores[s.Dir] == nil {
			ignores[s.Dir] = NewIgnores(s.Dir)
		}
		// A source file that changes must look new to make(1). Any other file gets its old time back, since the record may
		// identify it by that.
		if err == nil && s.After.Modified != 0 && (!s.now.Exists() || s.After.Size > MaxText || ignores[s.Dir].Ignored(s.Path, false)) {
			err = stage.SetModified(name, s.After.Modified)
		}
		if err != nil {
			return &os.PathError{Op: "write", Path: s.Abs(), Err: withoutDraftName(err)}
		}
		drafts[s.Dir] = append(drafts[s.Dir], filepath.Join(p.stageName(), name))
	}
	for root, paths := range drafts {
		if err := beneath.Sync(root, paths); err != nil {
			return err
		}
	}
	return nil
}

// withoutDraftName drops a draft's name from an error.
func withoutDraftName(err error) error {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return errno
	}
	return err
}

// fill shares the kept content's blocks, where the file system can.
func (p *Plan) fill(draft *os.File, s *step) error {
	from, err := p.store.Open(s.After)
	if err != nil {
		return err
	}
	defer from.Close()
	copyAttributes(draft, from)
	if present, err := s.now.open(); err == nil {
		copyAttributes(draft, present)
		_ = present.Close()
	}
	_, err = io.Copy(draft, from)
	return err
}

// copyAttributes copies a file's ACL and its user's extended attributes, as far as the file systems have them.
func copyAttributes(to, from *os.File) {
	const largest = 64 << 10
	if size, _ := unix.Flistxattr(int(from.Fd()), nil); size <= 0 {
		return
	}
	names, value := make([]byte, largest), make([]byte, largest)
	size, _ := unix.Flistxattr(int(from.Fd()), names)
	for name := range strings.SplitSeq(string(names[:max(size, 0)]), "\x00") {
		if size, err := unix.Fgetxattr(int(from.Fd()), name, value); err == nil && (strings.HasPrefix(name, "user.") || name == "system.posix_acl_access") {
			_ = unix.Fsetxattr(int(to.Fd()), name, value[:size], 0)
		}
	}
}
