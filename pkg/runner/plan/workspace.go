package plan

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/spore/spore/pkg/config/sporangium/sporangiumdir"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/sandbox"
)

// workspace grants the run its directory entry by entry, so that the lock and the record stay invisible.
func (p *planner) workspace() error {
	settings, err := p.Workspace.Settings()
	if err != nil {
		return err
	}
	p.Policy.Path, p.Policy.Home = settings.Path, filepath.Join(p.Dir, workspace.Home)
	p.Policy.Private = []string{p.Settings.Dir, p.Settings.StateDir, p.Settings.Home}
	p.Policy.Processes, p.Policy.RAM, p.Policy.FileSize = p.Def.Processes, p.Def.RAM, p.Settings.LargestFile
	p.Libraries = sporangiumdir.Libraries(p.Settings.Dir, settings.Sporangium)
	if p.Parent != nil {
		return nil // the runner grants a sub-agent's directory by handle, since commands can swap its path
	}
	p.SharedBudget, p.SharedCost = settings.Budget.Name, settings.Budget.Cost

	// The runner makes any of these that is missing.
	dirs := []string{workspace.Calls, workspace.Data, workspace.Home, workspace.Attachments, workspace.Precursors}
	for _, name := range dirs {
		p.grant(p.Workspace.Path(name), AccessTo(name))
	}
	if p.Dir != p.Workspace.Dir { // a conversation finds its own directories at the paths that reference.md gives
		for _, name := range []string{workspace.Calls, workspace.Attachments, workspace.Definition} {
			p.link(name, p.Workspace.Path(name))
		}
	}
	entries, err := os.ReadDir(p.Dir)
	for _, entry := range entries {
		name, path := entry.Name(), p.Workspace.Path(entry.Name())
		if slices.Contains(dirs, name) && !entry.IsDir() {
			return fault.New(fault.BadWorkspace, "%s must be a directory, and not a link to one", path).Hint("move the directory there")
		}
		special := entry.Type()&^(os.ModeDir|os.ModeSymlink) != 0
		othersOwn := name == workspace.Quarantine && p.Dir != p.Workspace.Dir
		if !special && !othersOwn && !workspace.Hidden(name) {
			p.grant(path, AccessTo(name))
		}
	}
	return err
}

// AccessTo says who may write an entry of a workspace.
func AccessTo(entry string) sandbox.Access {
	switch entry {
	case workspace.Data, workspace.Home, workspace.Precursors:
		return sandbox.Writable
	case workspace.Calls:
		return sandbox.AgentsOnly
	}
	return sandbox.ReadOnly
}

// link gives a path a name in the workspace, as the sandbox shows it.
func (p *planner) link(name, target string) {
	p.Policy.Links[filepath.Join(p.Dir, name)] = target
}

// grant replaces any earlier grant of the same path.
func (p *planner) grant(path string, access sandbox.Access) {
	grant := sandbox.Grant{Path: path, Access: access}
	if at := slices.IndexFunc(p.Policy.Grants, func(g sandbox.Grant) bool { return g.Path == path }); at >= 0 {
		p.Policy.Grants[at] = grant
		return
	}
	p.Policy.Grants = append(p.Policy.Grants, grant)
}

// sharedHome gives a conversation its spore's $HOME, if an earlier release stored that conversation in a separate directory.
func (p *planner) sharedHome() error {
	if lead := p.Workspace.Lead(); p.Parent == nil && lead.Dir != p.Dir {
		p.Policy.Home = lead.Path(workspace.Home)
		p.grant(p.Policy.Home, sandbox.Writable)
	}
	return nil
}

// libraries lends the sporangium's libraries, read-only, at their own paths.
func (p *planner) libraries() error {
	for _, dir := range p.Libraries {
		p.grant(dir, sandbox.ReadOnly)
	}
	return nil
}

// command completes the plan of a single command, which may write only what it has asked for.
func (p *planner) command() error {
	for i, grant := range p.Policy.Grants {
		// There is no agent, so nothing can write these now. They are not ReadOnly, so that the sandbox still trusts no link in
		// them.
		if grant.Access == sandbox.Writable {
			p.Policy.Grants[i].Access = sandbox.AgentsOnly
		}
	}
	for _, dir := range p.Command.Writes {
		if !filepath.IsLocal(dir) {
			return fault.New(fault.Usage, "%s is outside the workspace", dir)
		}
		p.grant(filepath.Join(p.Dir, dir), sandbox.Writable)
	}
	if p.Can.Say = p.Command.Job; !p.Command.Job {
		return nil
	}
	for i, dir := range p.Lent {
		if dir.Writable && slices.Contains(p.Def.Jobs.Writes, dir.Name) {
			p.Lent[i].JobWrites = true
			p.grant(dir.Root, sandbox.Writable)
		}
	}
	return p.offer("job", "spore-kit")
}
