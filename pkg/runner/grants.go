package runner

import (
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/runner/lentdirs"
	"github.com/spore/spore/pkg/runner/plan"
	"github.com/spore/spore/pkg/sandbox"
)

const (
	// Hidden files are checked every hiddenCheck, plus perHiddenFile for each.
	hiddenCheck   = 20 * time.Millisecond
	perHiddenFile = 100 * time.Microsecond
)

// projectRoot returns the root of the user's project, or "" if none of the directories is one.
func projectRoot(dirs []plan.LentDir) string {
	if at := slices.IndexFunc(dirs, func(dir plan.LentDir) bool { return dir.Project }); at >= 0 {
		return dirs[at].Root
	}
	return ""
}

// survey searches the lent directories for files to hide. That is too much work for a sender's check, so it is not part of the
// plan.
func (r *run) survey() error {
	if len(r.plan.Lent) == 0 {
		return nil
	}
	project := inspection.Project{
		Workspace: inspection.Workspace(r.turn.ws), StateDir: r.turn.config.StateDir,
		Mounted: r.policy.Mode == sandbox.Contained, Here: projectRoot(r.plan.Lent), Watch: r.parent == nil,
	}
	for _, dir := range r.plan.Lent {
		project.Dirs = append(project.Dirs, inspection.Dir{Root: dir.Root, Writable: dir.Writable, Hide: dir.Hide})
	}
	r.lent = lentdirs.New(r.turn.rec, project, r.unsafe())
	found, err := r.lent.Survey(r.ctx)
	if err != nil {
		return err
	}
	r.turn.secrets.set.Add(found.Secrets...)
	r.policy.Hide = slices.Concat(r.policy.Hide, found.Hide)
	r.policy.Sockets.Present = found.HasSockets
	maps.Copy(r.policy.StandIns, found.StandIns)
	r.lendGit(found.Git)
	for _, tree := range found.Worktrees { // git prunes a worktree whose .git it cannot find, and deletes its index
		r.policy.Links[filepath.Join(tree, ".git")] = "not-granted"
	}
	if err := r.lendTools(found); err != nil || r.command != nil { // a command has no model
		return err
	}
	if err := r.addOwnInstructions(); err != nil {
		return err
	}
	if text := r.quoteInstructions(found.Instructions); text != "" {
		r.system = append(r.system, text)
	}
	return nil
}

// watchHiddenFiles keeps checking whether hidden files have been replaced. A check at each call is not enough, since a command may
// run for a long time.
func (r *run) watchHiddenFiles() {
	if hidden := len(r.policy.Hide); hidden > 0 && r.lent != nil {
		r.every(hiddenCheck+time.Duration(hidden)*perHiddenFile, func() { _ = r.coverReplaced() })
	}
	if r.plan.Can.Say && r.lent != nil { // a job is one long call
		r.every(time.Second, func() { _ = r.learnSecrets("", "") })
	}
}

// coverReplaced hides again the files that the host has replaced, as many editors do when they save. If it cannot, the run ends.
func (r *run) coverReplaced() error {
	if r.lent == nil || r.ended() {
		return nil
	}
	err := r.lent.CoverReplaced(func(path string) error { return r.box.Cover(r.ctx, path) })
	r.fail(err, fault.HiddenFileReplaced)
	return err
}

func (r *run) hides(path string) bool {
	return slices.ContainsFunc(r.policy.Hide, func(hidden string) bool { return sandbox.Within(path, hidden) })
}
