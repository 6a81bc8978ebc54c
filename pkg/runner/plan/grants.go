package plan

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/config/hostdir"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner/lentdirs"
	"github.com/spore/spore/pkg/sandbox"
)

// LentDir is a directory of the host that a run may read or write.
type LentDir struct {
	// Name is the grant's name. It is empty for a git directory outside its work tree.
	Name string
	// Root is a path with no links in it.
	Root     string
	Writable bool
	// Hide holds the definition's patterns of files to hide.
	Hide []string
	// Project marks the user's project, where commands start.
	Project bool
	// JobWrites marks a directory that this plan's job may change.
	JobWrites bool
}

// IsTree reports whether it is one of the definition's writes.
func (d LentDir) IsTree() bool { return d.Writable && d.Name != "" }

// Lent returns the directories that a turn would be lent. Unlike Make, it needs no model and no key.
func Lent(ws workspace.Workspace, settings *config.Config, def *definition.Definition) ([]LentDir, error) {
	p := &planner{Request: Request{Workspace: ws, Settings: settings}, Plan: &Plan{Def: def, Dir: ws.Shared().Dir, Policy: sandbox.Policy{Links: map[string]string{}}}}
	err := p.grants()
	return p.Lent, err
}

// grants lends the directories of reads: and writes:.
func (p *planner) grants() (err error) {
	grants := p.Def.Grants
	if p.Parent != nil {
		if grants, err = grants.Within(p.Parent.Def.Grants); err != nil {
			return err
		}
	}
	if len(grants.All()) == 0 {
		if len(grants.Hide) > 0 && p.Parent == nil {
			return fault.New(fault.BadGrant, "hide applies within reads and writes, and %s has neither", p.Def.Name).Hint("remove the field")
		}
		return nil
	}
	p.Policy.StandIns = map[string]string{}
	for i, grant := range grants.All() {
		root, err := hostdir.Resolve(grant.Path, p.Settings)
		if err != nil {
			return err
		}
		dir := LentDir{Name: grant.Name, Root: root, Writable: i < len(grants.Writes), Hide: grants.Hide, Project: grant.Name == definition.Here && p.Parent == nil}
		if err := p.checkDir(dir, grant.Path); err != nil {
			return err
		}
		p.lend(dir)
		if err := p.lendGitDir(dir); err != nil {
			return err
		}
	}
	if p.Parent == nil { // a sub-agent inherits its spore's hide entries, but perhaps not all of the grants
		if err := p.checkHide(grants.Hide); err != nil {
			return err
		}
	}
	p.System = append(p.System, p.describeGrants())
	return p.checkLinks(grants.All())
}

func (p *planner) checkDir(dir LentDir, written string) error {
	if p.Parent != nil && !slices.ContainsFunc(p.Parent.Lent, func(parents LentDir) bool { return parents.Root == dir.Root }) {
		return fault.New(fault.Denied, "%s no longer leads to the directory that the spore was granted", written)
	}
	for _, other := range p.Lent {
		nested := sandbox.Within(other.Root, dir.Root) || sandbox.Within(dir.Root, other.Root)
		if other.IsTree() && (other.Root == dir.Root || dir.Writable && nested) {
			return fault.New(fault.BadGrant, "the grants %q and %q overlap", other.Root, dir.Root).Hint("keep only the outer one")
		}
	}
	return nil
}

func (p *planner) lend(dir LentDir) {
	p.Lent = append(p.Lent, dir)
	if dir.Writable {
		p.grant(dir.Root, sandbox.Writable)
	} else {
		p.grant(dir.Root, sandbox.ReadOnly)
	}
	if dir.Name != "" && p.Parent == nil {
		p.link(dir.Name, dir.Root)
	}
	if dir.Project {
		p.WorkDir = dir.Root
	}
	// spore's own programs must stay read-only, since the next turn runs them unconfined.
	if self, err := os.Executable(); err == nil && dir.IsTree() && sandbox.Within(self, dir.Root) {
		p.grant(filepath.Dir(self), sandbox.ReadOnly)
	}
}

// lendGitDir lends the repository of a linked work tree, without which git would not work there.
func (p *planner) lendGitDir(tree LentDir) error {
	outer, err := lentdirs.SharedGitDir(context.Background(), tree.Root)
	if outer == "" || slices.ContainsFunc(p.Lent, func(dir LentDir) bool { return sandbox.Within(outer, dir.Root) }) {
		return err
	}
	root, err := hostdir.Resolve(outer, p.Settings)
	if err == nil {
		p.lend(LentDir{Root: root, Writable: tree.Writable})
	}
	return err
}

// checkLinks refuses a grant that the agent could point elsewhere for its next turn.
func (p *planner) checkLinks(grants []definition.Grant) error {
	for _, grant := range grants {
		for _, link := range hostdir.Links(grant.Path) {
			if slices.ContainsFunc(p.Lent, func(dir LentDir) bool { return dir.IsTree() && sandbox.Within(link, dir.Root) }) {
				return fault.New(fault.BadGrant, "cannot lend %q: the agent could change the link %s", grant.Path, link).Hint("name the real path")
			}
		}
	}
	return nil
}

func (p *planner) describeGrants() string {
	var grants []string
	for _, dir := range p.Lent {
		access := "read-only"
		if dir.Writable {
			access = "writable"
		}
		if dir.Name != "" {
			grants = append(grants, fmt.Sprintf("%s (%s) at %q", dir.Name, access, dir.Root))
		}
	}
	text := "You are lent these directories: " + strings.Join(grants, "; ") + ". Secrets in them are hidden, and will read as denied or blank."
	if slices.ContainsFunc(p.Lent, func(dir LentDir) bool { return dir.Project }) {
		text += " Commands and relative paths start in " + definition.Here + ", the user's project. Keep your own files out of it: they go in /tmp, or in " + p.own("data/") + "."
	}
	if slices.ContainsFunc(p.Lent, LentDir.IsTree) {
		text += " What the user's machine would run unasked (git hooks and config, .envrc, editor tasks) cannot be written, beyond what their commits hold."
	}
	return text
}
