package watch

import (
	"bytes"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/protocol/journal"
	"github.com/spore/spore/pkg/sandbox/runlater"
)

const whyCovered = "it is hidden or read-only, so git cannot change it"

// noteCovered records that git failed to change a hidden file, so that the whole tool call is undone. Git itself carries on, and
// may exit with 0.
func (r *request) noteCovered() {
	p := r.covered
	if p == nil || !r.isGit() {
		return
	}
	refusal := journal.Entry{Kind: journal.WithheldFromGit, Tree: p.tree, Path: p.below, Text: whyCovered}
	isConfig := r.kindAt(p, 0) == runlater.GitConfig
	if isConfig {
		refusal.Text = "it is hidden in part, since it holds a token, so git cannot change its settings"
	}
	switch verb := r.gitVerb(); {
	case verb == "clean": // nothing in the repository assumes that the file is gone
		refusal.Kind = journal.Refused
	case verb == "push" && isConfig: // the server has the commits by now, so they must stay here too
		refusal.Kind = journal.Refused
		refusal.Text += "; the push succeeded, but the branch's upstream was not saved"
	}
	r.log.add(refusal)
}

// coveredFolder finds the hidden directory that a path leads through, if there is one.
func (r *request) coveredFolder(from int, name string) *place {
	for end := 1; end < len(name); end++ {
		if name[end] != '/' {
			continue
		}
		p, err := r.walk(from, name[:end], true)
		if err != nil {
			break
		}
		if writable, mounted := r.writable[p.path]; mounted && !writable && p.watched() {
			return p
		}
	}
	return nil
}

// gitVerb is the first of the caller's arguments that is neither an option nor an option's value.
func (r *request) gitVerb() string {
	line, _ := os.ReadFile(r.proc("cmdline"))
	args := strings.Split(string(line), "\x00")
	for i := 1; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "-c", arg == "-C", arg == "--git-dir", arg == "--work-tree":
			i++
		case !strings.HasPrefix(arg, "-"):
			return arg
		}
	}
	return ""
}

// repeatsCovered reports whether a file contains exactly the visible text of the hidden git configuration that it is to replace.
// Git rewrites its configuration even with nothing to change, as when it deletes a branch.
func (r *request) repeatsCovered(from *place) bool {
	if r.covered == nil || from.path != r.covered.path+".lock" || r.kindAt(r.covered, 0) != runlater.GitConfig {
		return false
	}
	dir := path.Dir(from.path)
	shown, err := beneath.ReadFile(dir, r.covered.name, journal.MaxVetted)
	next, unread := beneath.ReadFile(dir, from.name, journal.MaxVetted)
	return err == nil && unread == nil && bytes.Equal(shown, next)
}

// beginRewrite lets git believe that it has removed the stand-in for a hidden file. A forced checkout writes every file again
// whose inode is not the one in the index. That does no harm if git then writes exactly what the hidden file contains.
func (r *request) beginRewrite() bool {
	p := r.covered
	if p == nil || !p.is(unix.S_IFREG) || p.stat.Mode&0o400 == 0 || !r.isGit() || r.kindAt(p, 0) == runlater.GitConfig || runlater.Confines(p.below) ||
		!slices.Contains([]string{"reset", "checkout", "switch", "rebase"}, r.gitVerb()) {
		return false
	}
	r.rewriting[p.path], r.covered = p, nil
	return true
}

// openRewrite gives git a file that never gets a name.
func (r *request) openRewrite(p *place, mode uint32) (int, error) {
	fd, err := unix.Openat(p.dir, ".", unix.O_WRONLY|unix.O_TMPFILE|unix.O_EXCL|unix.O_CLOEXEC, mode&0o100|0o600)
	if err != nil {
		return 0, err
	}
	file := place{dir: fd}
	if err := file.look(); err != nil {
		return orClose(fd, err)
	}
	w, err := r.follow(fd, file.inode())
	if err == nil {
		w.draft = &draft{view: r.View, place: *p, hidden: true}
	}
	return orClose(fd, err)
}

func (r *request) endRewrite(d *draft, handle int) {
	p, mode, content, ok := d.read(r, handle)
	question := journal.Entry{Kind: journal.Compare, Tree: d.place.tree, Path: d.place.below, State: change.State{Mode: mode}, Text: string(content)}
	if ok && r.ask(question).Kind == journal.Granted {
		delete(r.rewriting, p.path)
	} else {
		r.refuseRewrite(&d.place)
	}
}

func (s *Supervisor) refuseRewrite(p *place) {
	delete(s.rewriting, p.path)
	s.log.add(journal.Entry{Kind: journal.WithheldFromGit, Tree: p.tree, Path: p.below, Text: whyCovered})
}
