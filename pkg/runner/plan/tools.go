package plan

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/config/devtools"
	"github.com/spore/spore/pkg/config/hostdir"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/sandbox"
)

// shell gives a project's commands the search path and the environment of whoever last sent a message to the spore.
func (p *planner) shell() error {
	if p.Parent != nil {
		p.Shell = p.Parent.Shell
	} else if p.Def.HasProject() {
		if p.Shell = devtools.Load(p.Workspace.Path(workspace.ShellFile)); p.Shell == nil { // a schedule's new conversation has had no message from a person
			p.Shell = devtools.Load(p.Workspace.Lead().Path(workspace.ShellFile))
		}
	}
	if p.Shell == nil {
		return nil
	}
	p.Policy.Path = p.Shell.Path(p.Policy.Path)
	for _, assignment := range p.Shell.Env() {
		if !slices.ContainsFunc(p.PassedEnv, func(passed string) bool { return nameOf(passed) == nameOf(assignment) }) {
			p.Env = append(p.Env, assignment)
		}
	}
	if home := p.Shell["JAVA_HOME"]; filepath.IsAbs(home) {
		p.Policy.Tools = append(p.Policy.Tools, filepath.Join(home, "bin/java"))
	}
	return nil
}

func nameOf(assignment string) string {
	name, _, _ := strings.Cut(assignment, "=")
	return name
}

// Tools is what a run gets for the tools that its project uses.
type Tools struct {
	Caches []devtools.Cache
	// Access says who may add to the caches. Keep is true if later runs see what was added.
	Access sandbox.Access
	Keep   bool
	// Scratch and Links go into the sandbox's policy.
	Scratch []string
	Links   map[string]string
	// Copies are settings files for the spore's home.
	Copies map[string]string
	// Interpreters are those interpreters of the project's virtual environments that the sandbox may see.
	Interpreters []string
	Env          []string
	Refusals     []event.Refusal
}

// ToolsFor completes the plan of a run in a project. It needs two results of the project's search: the files that show which tools
// are used, and the interpreters of its virtual environments.
func ToolsFor(request Request, p *Plan, marks, interpreters []string) Tools {
	shell := p.Shell
	if shell == nil {
		shell = devtools.Capture(os.Getenv)
	}
	tools := Tools{Access: sandbox.Anyone, Links: map[string]string{}}
	tools.Keep = request.Command == nil && !p.ReadOnly
	if tools.Keep && request.Terms.Mode == record.AskFirst {
		tools.Access = sandbox.Writable // otherwise a command that needs no approval could plant code for an approved one to run
	}
	// An agent can point a link anywhere, so one is followed only into a directory of installations.
	for _, link := range interpreters {
		if program := hostdir.Real(link); slices.ContainsFunc(shell.PythonStores(), func(store string) bool { return sandbox.Within(program, hostdir.Real(store)) }) {
			tools.Interpreters = append(tools.Interpreters, program)
		}
	}
	for _, dir := range p.Lent {
		if len(marks) == 0 && dir.Name == definition.Here && dir.Writable {
			marks = shell.MarksToCome(dir.Root)
		}
	}
	needs := shell.Needs(marks, p.Policy.Home, func(path string) bool { return !p.AgentCanChange(path) })
	tools.Copies, tools.Env = needs.Copies, needs.Env
	for _, path := range slices.Sorted(maps.Keys(needs.Problems)) {
		tools.refuse("the settings in "+path, fault.From(needs.Problems[path], fault.BadConfig).Error())
	}
	for _, place := range needs.Places {
		if !p.Def.NoCaches {
			tools.add(place, request, p)
		}
	}
	return tools
}

func (t *Tools) refuse(what, why string) {
	t.Refusals = append(t.Refusals, event.Refusal{What: what, Why: why})
}

func (t *Tools) add(place devtools.Place, request Request, p *Plan) {
	if slices.ContainsFunc(p.PassedEnv, func(passed string) bool { return nameOf(passed) == nameOf(place.Env[0]) }) {
		return // the definition has other plans for it
	}
	path := hostdir.Real(place.Path)
	if slices.ContainsFunc(p.Lent, func(dir LentDir) bool { return sandbox.Within(path, dir.Root) }) {
		t.Env = append(t.Env, place.Env...)
		return
	}
	for _, cache := range place.Caches {
		if why := p.whyNotLent(cache.Path, request); why != "" {
			if _, err := os.Lstat(cache.Path); err == nil {
				t.refuse("the cache "+cache.Path, why)
			}
			return
		}
	}
	t.Env = append(t.Env, place.Env...)
	for _, cache := range place.Caches {
		// Skip a cache that is already lent, or that another tool has already added.
		path := hostdir.Real(cache.Path)
		if !slices.ContainsFunc(p.Lent, func(dir LentDir) bool { return dir.Root == path }) &&
			!slices.ContainsFunc(t.Caches, func(other devtools.Cache) bool { return sandbox.Within(cache.Path, other.Path) }) {
			t.Caches = append(t.Caches, cache)
		}
	}
	if place.Caches[0].Path != place.Path {
		t.Scratch = append(t.Scratch, place.Path)
	}
	for link, file := range place.Links {
		t.Links[filepath.Join(path, filepath.Base(link))] = filepath.Join(p.Policy.Home, file)
	}
}

func (p *Plan) whyNotLent(cache string, request Request) string {
	path := hostdir.Real(cache)
	switch {
	case p.Policy.Mode != sandbox.Contained:
		return "it cannot be lent without namespaces, so the spore uses a cache of its own"
	case p.AgentCanChange(cache) && path != cache:
		return "the agent could change a link on the way to it"
	case slices.ContainsFunc(p.Lent, func(dir LentDir) bool { return dir.Root != path && sandbox.Within(dir.Root, path) }):
		return "it contains a lent directory"
	}
	if info, err := os.Stat(cache); errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Lstat(cache); err == nil {
			return "it is a link that leads nowhere"
		}
	} else if err != nil || !info.IsDir() || unix.Access(cache, unix.R_OK|unix.X_OK) != nil {
		return "it is not a directory that you can read"
	} else if _, err := hostdir.Resolve(cache, request.Settings); err != nil {
		return err.Error()
	}
	return ""
}

// AgentCanChange reports whether a path of the host, or a link on the way to it, lies in a directory that the spore may write.
func (p *Plan) AgentCanChange(path string) bool {
	return slices.ContainsFunc(append(hostdir.Links(path), hostdir.Real(path)), func(step string) bool {
		return slices.ContainsFunc(p.Lent, func(dir LentDir) bool { return dir.Writable && sandbox.Within(step, dir.Root) })
	})
}
