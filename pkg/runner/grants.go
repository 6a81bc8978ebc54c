package runner

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/inspect/changes"
	"github.com/spore/spore/pkg/inspect/project"
	"github.com/spore/spore/pkg/runner/plan"
	"github.com/spore/spore/pkg/sandbox"
)

// SecretExposed is the type of the error of a run that was ended because a hidden file was replaced, and so could be read.
const SecretExposed fault.Type = "HIDDEN_FILE_REPLACED"

const (
	instructionsFile    = "AGENTS.md"
	maxInstructions     = 32 << 10
	maxInstructionsFile = 1 << 20
	// Hidden files are checked every hiddenCheck, plus perHiddenFile for each.
	hiddenCheck   = 20 * time.Millisecond
	perHiddenFile = 100 * time.Microsecond
)

// lent holds the host directories of a run.
type lent struct {
	// guards has one for each of the plan's Lent. trees are those of the writes, and gitDirs their outer git directories.
	guards, trees, gitDirs []*project.Guard
	here                   *project.Guard
}

func guard(dirs []plan.LentDir, mode sandbox.Mode) (l lent) {
	for _, dir := range dirs {
		guard := &project.Guard{Root: dir.Root, Writable: dir.Writable, Hide: dir.Hide, Mounted: mode == sandbox.Contained}
		l.guards = append(l.guards, guard)
		if dir.IsTree() {
			l.trees = append(l.trees, guard)
		} else if dir.Writable {
			l.gitDirs = append(l.gitDirs, guard)
		}
		if dir.Project {
			l.here = guard
		}
	}
	for _, guard := range l.guards {
		guard.Peers = l.guards
	}
	return l
}

func (l lent) close() {
	for _, guard := range l.guards {
		guard.Close()
	}
}

// survey searches the lent directories for what to hide or protect, which is too much work for a sender's check.
func (r *run) survey() error {
	if len(r.plan.Lent) == 0 {
		return nil
	}
	r.lent = guard(r.plan.Lent, r.policy.Mode)
	var untracked, tracked []string
	for _, guard := range r.lent.guards {
		// Or what a dead runner's call has planted would pass for the user's own.
		changes.Salvage(r.turn.config.StateDir, []string{guard.Root})
		found, err := guard.Survey()
		if err != nil {
			return err
		}
		r.policy.Hide = slices.Concat(r.policy.Hide, found.Hide, slices.Collect(maps.Keys(found.StandIns)))
		maps.Copy(r.policy.StandIns, found.StandIns)
		for _, path := range found.ReadOnly {
			r.policy.Grants = append(r.policy.Grants, sandbox.Grant{Path: path})
		}
		for _, tree := range found.Worktrees {
			r.policy.Links[filepath.Join(tree, ".git")] = "not-granted"
		}
		untracked, tracked = append(untracked, found.Untracked...), append(tracked, found.Tracked...)
	}
	maps.Copy(r.policy.Files, project.GitFiles(untracked, tracked))
	if r.lent.here == nil {
		return nil
	}
	return r.readInstructions()
}

// readInstructions follows a link only to a file of the project that is not hidden.
func (r *run) readInstructions() error {
	root := r.lent.here.Root
	path, err := filepath.EvalSymlinks(filepath.Join(root, instructionsFile))
	below, inside := strings.CutPrefix(path, root+"/")
	if err != nil || !inside || r.hides(path) {
		return nil
	}
	content, err := beneath.ReadFile(root, below, maxInstructionsFile)
	if errors.Is(err, unix.EFBIG) {
		return textfile.TooLarge(path, maxInstructionsFile)
	}
	if errors.Is(err, unix.EINVAL) {
		return nil // it is not a file
	}
	if err != nil {
		return textfile.OpenError(path, err)
	}
	text, err := textfile.Text(fault.Usage, path, content)
	if err != nil {
		return err
	}
	if text = strings.TrimSpace(text); len(text) > maxInstructions {
		text = plain.Head(text, maxInstructions) + "\n" + notePrefix + "The rest of " + instructionsFile + " is left out. Read the file for it."
	}
	if text != "" {
		r.system = append(r.system, "The project's "+instructionsFile+" says:\n\n"+text)
	}
	return nil
}

// watchHiddenFiles checks between calls too, since a command may run for long.
func (r *run) watchHiddenFiles() {
	if hidden := len(r.policy.Hide); hidden > 0 && len(r.lent.guards) > 0 {
		r.every(hiddenCheck+time.Duration(hidden)*perHiddenFile, func() { _ = r.checkHiddenFiles() })
	}
	if r.plan.Can.Say && len(r.lent.guards) > 0 { // a job is one long call
		r.every(diskCheck, func() { _ = r.checkHiddenFiles() })
	}
}

// checkHiddenFiles ends the run once the host has replaced a hidden file, as many editors do to save one.
func (r *run) checkHiddenFiles() error {
	for _, guard := range r.lent.guards {
		if path := guard.Exposed(); path != "" {
			err := fault.New(SecretExposed, "%s was replaced during the turn, and so is no longer hidden", path).Hint("send again to go on")
			r.fail(err, SecretExposed)
			return err
		}
	}
	return nil
}

func (r *run) hides(path string) bool {
	return slices.ContainsFunc(r.policy.Hide, func(hidden string) bool { return sandbox.Within(path, hidden) })
}
