package runner

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/inspect/changes"
	"github.com/spore/spore/pkg/inspect/project"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/sandbox"
)

// SecretExposed is the type of the error of a run that was ended because a hidden file lost its cover.
const SecretExposed fault.Type = "HIDDEN_FILE_REPLACED"

const (
	instructionsFile    = "AGENTS.md"
	maxInstructions     = 32 << 10
	maxInstructionsFile = 1 << 20
	// The covers are checked every coverCheck, and perCover later for each one.
	coverCheck = 20 * time.Millisecond
	perCover   = 100 * time.Microsecond
)

// lent holds the host directories of a run.
type lent struct {
	// guards has one for each grant and for each of gitDirs. trees are those of the writes.
	guards, trees, gitDirs []*project.Guard
	here                   *project.Guard
}

// withGrants lends the directories of reads: and writes:.
func withGrants(r *run) (err error) {
	grants := r.def.Grants
	if r.parent != nil {
		if grants, err = grants.Within(r.parent.def.Grants); err != nil {
			return err
		}
	}
	if len(grants.All()) == 0 {
		if len(grants.Hide) > 0 && r.parent == nil {
			return fault.New(project.BadGrant, "hide applies within reads and writes, and %s has neither", r.def.Name).Hint("remove the field")
		}
		return nil
	}
	r.policy.Links, r.policy.StandIns = map[string]string{}, map[string]string{}
	var told []string
	for i, grant := range grants.All() {
		guard, err := r.lendDir(grant, i < len(grants.Writes), grants.Hide)
		if err != nil {
			return err
		}
		access := "read-only"
		if guard.Writable {
			access = "writable"
		}
		told = append(told, fmt.Sprintf("%s (%s) at %q", grant.Name, access, guard.Root))
		if grant.Name == definition.Here && r.parent == nil {
			r.lent.here, r.workDir = guard, guard.Root
		}
	}
	if err := r.checkLinks(grants.All()); err != nil {
		return err
	}
	for _, guard := range r.lent.guards {
		guard.Peers = r.lent.guards
	}
	r.system = append(r.system, r.describeGrants(told))
	r.beforeBox = append(r.beforeBox, r.survey)
	r.onReady = append(r.onReady, func() error {
		r.env = append(r.env, project.GitEnv(r.box.Dir)...)
		if covers := len(r.policy.Hide); covers > 0 {
			r.every(coverCheck+time.Duration(covers)*perCover, func() { _ = r.checkCovers() })
		}
		return nil
	})
	r.beforeCall = append(r.beforeCall, func(*call) error { return r.checkCovers() })
	r.afterCall = append(r.afterCall, func(c *call, result *protocol.ToolResult) {
		if err := r.checkCovers(); err != nil { // the call may have read it
			*result = protocol.ToolResult{No: c.No, Text: interrupted, Outcome: protocol.Killed, Error: err.Error()}
		}
	})
	r.onEnd = append(r.onEnd, func(*record.Ending) {
		for _, guard := range r.lent.guards {
			guard.Close()
		}
	})
	return nil
}

// checkLinks refuses a grant that the agent could point elsewhere for its next turn.
func (r *run) checkLinks(grants []definition.Grant) error {
	for _, grant := range grants {
		for _, link := range project.Links(grant.Path) {
			if slices.ContainsFunc(r.lent.trees, func(tree *project.Guard) bool { return sandbox.Within(link, tree.Root) }) {
				return fault.New(project.BadGrant, "cannot grant %q: the agent could change the link %s", grant.Path, link).Hint("name the real path")
			}
		}
	}
	return nil
}

// withSharedHome gives a project's threads one home, and so one set of package caches.
func withSharedHome(r *run) error {
	if lead := r.turn.ws.Lead(); r.parent == nil && lead.Dir != r.dir {
		home := lead.Path(workspace.Home)
		r.policy.Home = home
		r.grant(home, sandbox.Writable)
	}
	return nil
}

func (r *run) lendDir(grant definition.Grant, writable bool, hide []string) (*project.Guard, error) {
	guard, err := r.guardDir(grant.Path, writable, hide)
	if err != nil {
		return nil, err
	}
	if r.parent != nil && !slices.ContainsFunc(r.parent.lent.guards, func(g *project.Guard) bool { return g.Root == guard.Root }) {
		return nil, fault.New(fault.Denied, "%s no longer leads to what the spore was granted", grant.Path)
	}
	for _, other := range r.lent.trees {
		if other.Root == guard.Root || writable && (sandbox.Within(other.Root, guard.Root) || sandbox.Within(guard.Root, other.Root)) {
			return nil, fault.New(project.BadGrant, "the grants %q and %q overlap", other.Root, guard.Root).Hint("keep only the outer one")
		}
	}
	if r.parent == nil {
		r.policy.Links[filepath.Join(r.dir, grant.Name)] = guard.Root
	}
	if writable {
		r.lent.trees = append(r.lent.trees, guard)
		// The next turn runs spore's own programs unconfined.
		if self, err := os.Executable(); err == nil && sandbox.Within(self, guard.Root) {
			r.grant(filepath.Dir(self), sandbox.ReadOnly)
		}
	}
	outer := project.OuterGitDir(guard.Root)
	if outer == "" || slices.ContainsFunc(r.lent.guards, func(g *project.Guard) bool { return sandbox.Within(outer, g.Root) }) {
		return guard, nil
	}
	git, err := r.guardDir(outer, writable, nil)
	if writable {
		r.lent.gitDirs = append(r.lent.gitDirs, git)
	}
	return guard, err
}

func (r *run) guardDir(path string, writable bool, hide []string) (*project.Guard, error) {
	root, err := project.Resolve(path, r.turn.config)
	if err != nil {
		return nil, err
	}
	guard := &project.Guard{Root: root, Writable: writable, Hide: hide, Mounted: r.policy.Mode == sandbox.Contained}
	r.lent.guards = append(r.lent.guards, guard)
	if writable {
		r.grant(root, sandbox.Writable)
	} else {
		r.grant(root, sandbox.ReadOnly)
	}
	return guard, nil
}

func (r *run) describeGrants(grants []string) string {
	text := "You are lent these directories: " + strings.Join(grants, "; ") + ". Secrets in them are hidden, and will read as denied or blank."
	if r.lent.here != nil {
		text += " Commands and relative paths start in " + definition.Here + ", the user's project. Your own workspace, with data/ and reference.md, is at " + strconv.Quote(r.dir) + "."
	}
	if len(r.lent.trees) > 0 {
		text += " What the user's machine would run unasked (git hooks and config, .envrc, editor tasks) is read-only, and new ones are taken away."
	}
	return text
}

// survey searches the grants, which is too much work for a sender's check.
func (r *run) survey() error {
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

// checkCovers ends the run once the host has replaced a hidden file, as many editors do to save one.
func (r *run) checkCovers() error {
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
