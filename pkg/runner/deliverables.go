package runner

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/sandbox"
)

const maxListedFiles = 50

// lendOutbox lets a conversation write its own part of data/out/ and no other, so that no answer includes another conversation's
// file.
func (r *run) lendOutbox() {
	outbox := r.turn.ws.Outbox()
	if !r.isTurn() || outbox == workspace.MainOutbox {
		return
	}
	root, err := r.openRoot()
	if err == nil {
		defer root.Close()
		err = root.MkdirAll(outbox, 0o755)
	}
	if resolved, _ := filepath.EvalSymlinks(filepath.Join(r.dir, outbox)); err == nil && resolved != filepath.Join(r.dir, outbox) {
		err = unix.ELOOP
	}
	if err != nil {
		r.emit(event.Refusal{What: "files that go with the answer", Why: outbox + " cannot be made as a directory: " + err.Error()})
		return
	}
	data := slices.IndexFunc(r.policy.Grants, func(g sandbox.Grant) bool { return g.Path == filepath.Join(r.dir, workspace.Data) })
	if r.policy.Mode == sandbox.Contained && data >= 0 {
		r.policy.Grants = slices.Concat(r.policy.Grants, []sandbox.Grant{
			{Path: filepath.Join(r.dir, workspace.MainOutbox), Access: sandbox.ReadOnly},
			{Path: filepath.Join(r.dir, outbox), Access: r.policy.Grants[data].Access},
		})
	}
}

// tidyOutbox removes a conversation's own outbox if it is empty.
func (r *run) tidyOutbox() {
	if outbox := r.turn.ws.Outbox(); outbox != workspace.MainOutbox {
		if root, err := r.openRoot(); err == nil {
			_ = root.Remove(outbox)
			_ = root.Close()
		}
	}
}

// deliverables are the files that the run hands to the user.
func (r *run) deliverables() event.Deliverables {
	return r.changedFiles(r.turn.ws.Outbox())
}

// changedFiles lists the regular files beneath a directory that changed during the run.
// It goes by the inode's change time, which a command cannot set.
func (r *run) changedFiles(dir string) (changed event.Deliverables) {
	if r.calls.last == 0 {
		return changed
	}
	root, err := r.openRoot()
	if err != nil {
		return changed
	}
	defer root.Close()
	top, err := root.Open(".")
	if err != nil {
		return changed
	}
	defer top.Close()
	addChanged(&changed, top, dir, dir, r.budget.started)
	return changed
}

// addChanged searches the directory at name in parent, which is shown as dir. It skips a directory that cannot be read. Each step
// starts from an open directory, so a deep tree costs no more than a flat one, and no FIFO is waited on.
func addChanged(changed *event.Deliverables, parent *os.File, name, dir string, since time.Time) {
	fd, err := beneath.OpenAt(int(parent.Fd()), name, unix.O_DIRECTORY)
	if err != nil {
		return
	}
	file := os.NewFile(uintptr(fd), dir)
	defer file.Close()
	names, _ := file.Readdirnames(0)
	slices.Sort(names)
	for _, name := range names {
		var stat unix.Stat_t
		if unix.Fstatat(fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
			continue
		}
		shown, kind := dir+"/"+name, stat.Mode&unix.S_IFMT
		tooDeep := len(shown) >= unix.PathMax // nobody could open it by that path, so it is only counted
		switch {
		case kind == unix.S_IFDIR && workspace.IsOutbox(shown): // another conversation's
		case kind == unix.S_IFDIR && !tooDeep:
			addChanged(changed, file, name, shown, since)
		case kind != unix.S_IFREG && kind != unix.S_IFDIR || time.Unix(stat.Ctim.Unix()).Before(since):
		case tooDeep || len(changed.Files) == maxListedFiles:
			changed.More++
		default:
			changed.Files = append(changed.Files, event.File{Path: shown, Bytes: stat.Size})
		}
	}
}
