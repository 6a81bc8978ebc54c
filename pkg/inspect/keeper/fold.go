package keeper

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/inspect/project"
	"github.com/spore/spore/pkg/inspect/snapshot"
	"github.com/spore/spore/pkg/protocol/change"
	"github.com/spore/spore/pkg/protocol/journal"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/sandbox/runlater"
)

const (
	// maxSaved is the size of the largest file whose new content is kept. The old content has no such limit.
	maxSaved = 16 << 20
	// maxRefusals is how many of one fold's are reported.
	maxRefusals = 100
)

// Fold returns what the journal says from where the last fold stopped, up to an offset or to journal.End.
// Refused files are put in the pen.
func (k *Keeper) Fold(upTo int64, pen string) (change.Found, error) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	b := k.read(k.file, upTo, k.roots)
	if upTo == journal.End {
		k.finish(b, false)
	}
	found, err := k.conclude(b, pen)
	for _, c := range found.Changes {
		for _, blob := range []string{c.Before.Blob, c.After.Blob} {
			if blob != "" {
				k.blobs[blob] = true
			}
		}
	}
	for blob, needed := range k.blobs {
		if upTo == journal.End && !needed {
			_ = os.Remove(filepath.Join(string(k.store), blob))
		}
	}
	return found, err
}

// Salvage is Fold for the journal of a runner that died, of which the record holds all before an offset.
func Salvage(ws workspace.Workspace, stateDir, name string, folded int64, pen string) (change.Found, error) {
	k, err := Open(ws, stateDir, name)
	if err != nil {
		return change.Found{}, err
	}
	defer k.file.Close()
	k.read(k.file, folded, k.roots)
	b := k.read(k.file, journal.End, k.roots)
	k.finish(b, true)
	return k.conclude(b, pen)
}

func (k *Keeper) conclude(b *batch, pen string) (found change.Found, err error) {
	if found.Changes, err = k.changesOf(b); err != nil {
		return found, err
	}
	if len(b.refusals) > 0 {
		k.takeBack(&found, b.refusals)
		k.quarantine(&found, b.refusals, pen)
	}
	return found, k.noteMade(found.Changes)
}

// changesOf names the content on both sides of each row, as far as it can be had.
func (k *Keeper) changesOf(b *batch) (changes []change.Change, err error) {
	rows := slices.DeleteFunc(b.rows, func(r *row) bool { return !r.before.State.Exists() && !r.after.State.Exists() })
	replaced, content := map[where]bool{}, map[change.State]change.State{}
	for _, r := range rows {
		if before := r.before.State; before.IsFile() && before.Kept() {
			replaced[r.where], content[versionOf(before)] = true, before
		}
	}
	clear(k.ignores)
	for _, r := range rows {
		after := &r.after.State
		if !after.IsFile() || after.Kept() || after.Size > maxSaved || b.latest[r.where] != r {
			continue
		}
		if !replaced[r.where] && (isGitObject(filepath.Join(k.roots[r.tree], r.path)) || k.ignored(r.tree, r.path)) {
			continue
		}
		*after = k.save(r.where, *after)
		if k.remember(r.where, r.after); !content[versionOf(*after)].Kept() || !content[versionOf(*after)].Exists() {
			content[versionOf(*after)] = *after
		}
	}
	for _, r := range rows {
		// A file that was only moved, or given another mode, was not kept under its old name.
		if before := &r.before.State; r.before.Kind == journal.Found && before.IsFile() && !before.Kept() {
			before.Sum, before.Blob = content[versionOf(*before)].Sum, content[versionOf(*before)].Blob
		}
		for _, side := range []*journal.Entry{&r.before, &r.after} {
			if state := &side.State; state.IsLink() && state.Sum == "" {
				if state.Sum, state.Size, err = k.store.Add(strings.NewReader(side.Text)); err != nil {
					return nil, err
				}
			}
		}
		changes = append(changes, change.Change{Dir: k.roots[r.tree], Path: r.path, Doubt: r.doubt}.Between(r.before.State, r.after.State))
	}
	for i := range changes {
		// With both sums, a file that was written back as it was makes no row.
		if c := &changes[i]; c.Before.Blob != "" && c.Before.Sum == "" && c.Before.Size <= maxSaved && k.last[rows[i].where].State.Sum != "" {
			c.Before.Sum = k.sumOf(c.Before)
		}
	}
	return change.Net(changes), nil
}

func isGitObject(path string) bool {
	_, inGit, found := strings.Cut(path, ".git/")
	return found && strings.Contains("/"+inGit, "/objects/")
}

func (k *Keeper) sumOf(state change.State) string {
	file, err := k.store.Open(state)
	if err != nil {
		return ""
	}
	defer file.Close()
	digest := sha256.New()
	if _, err := io.Copy(digest, file); err != nil {
		return ""
	}
	return hex.EncodeToString(digest.Sum(nil))
}

// takeBack makes up for a file that its writer believes to be in place. What was removed to make room for it comes back.
// If the writer was git, its index and HEAD now assume that file, so all of these changes are taken back.
func (k *Keeper) takeBack(found *change.Found, refusals []journal.Entry) {
	var undone []change.Change
	for _, refusal := range refusals {
		if refusal.Kind == journal.WithheldFromGit && !k.inNewRepository(refusal, found.Changes) {
			undone, found.TakenBack = found.Changes, true
			break
		}
		at := slices.IndexFunc(found.Changes, func(c change.Change) bool {
			return c.Kind == change.Deleted && c.Dir == k.roots[refusal.Tree] && c.Path == refusal.Path
		})
		if refusal.Kind == journal.Withheld && at >= 0 && !slices.Contains(undone, found.Changes[at]) {
			undone = append(undone, found.Changes[at])
		}
	}
	if len(undone) == 0 {
		return
	}
	steps := slices.DeleteFunc(change.Reverse(undone), k.plants)
	done, left, err := snapshot.Apply(k.store, steps, false)
	found.TakenBack = found.TakenBack && err == nil && len(left) == 0 && len(steps) == len(undone)
	// A command in the background may have made a repository around one of them meanwhile.
	if planted := slices.DeleteFunc(slices.Clone(done), func(c change.Change) bool { return !k.plants(c) }); len(planted) > 0 {
		again, _, _ := snapshot.Apply(k.store, change.Reverse(planted), false)
		done = append(done, again...)
	}
	found.Changes = change.Net(slices.Concat(found.Changes, done))
}

// plants reports whether a step would put a file where it has become a repository's settings or hook since it left.
func (k *Keeper) plants(step change.Change) bool {
	rules := runlater.Rules{Root: step.Dir}
	inRepository := func(dir string) bool {
		_, err := os.Lstat(filepath.Join(step.Dir, dir, "HEAD"))
		return !os.IsNotExist(err)
	}
	return step.After.Exists() && !step.After.IsDir() &&
		rules.Of(step.Path, 0, inRepository) != rules.Of(step.Path, 0, func(string) bool { return false }) &&
		!slices.ContainsFunc(k.stood[where{slices.Index(k.roots, step.Dir), step.Path}], func(s change.State) bool { return s.Blob == step.After.Blob })
}

// inNewRepository reports whether a file is part of a clone that these changes made, which holds no work of the user's.
func (k *Keeper) inNewRepository(file journal.Entry, changes []change.Change) bool {
	gitDir, _ := project.Repository(k.roots[file.Tree], file.Path)
	return slices.ContainsFunc(changes, func(c change.Change) bool { return c.Kind == change.Added && c.Abs() == gitDir })
}

// quarantine gives each copy another name, so that it is as harmless there.
func (k *Keeper) quarantine(found *change.Found, refusals []journal.Entry, pen string) {
	seen := map[where]bool{}
	for _, refusal := range slices.Backward(refusals) {
		at, root := where{refusal.Tree, refusal.Path}, k.roots[refusal.Tree]
		if seen[at] || len(seen) == maxRefusals {
			continue
		}
		seen[at] = true
		refused := change.Refused{Dir: root, Path: refusal.Path, Why: refusal.Text}
		if content, err := k.store.Content(refusal.State); err == nil && refusal.State.Sum != "" {
			to := filepath.Join(pen, filepath.Base(root), refusal.Path+".quarantined")
			if os.MkdirAll(filepath.Dir(to), 0o755) == nil && os.WriteFile(to, content, 0o644) == nil {
				refused.To = to
			}
		}
		found.Refused = append(found.Refused, refused)
	}
	slices.Reverse(found.Refused)
}
