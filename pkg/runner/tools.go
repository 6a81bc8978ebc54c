package runner

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/config/devtools"
	"github.com/spore/spore/pkg/config/hostdir"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner/layers"
	"github.com/spore/spore/pkg/runner/plan"
	"github.com/spore/spore/pkg/sandbox"
)

// projectTools is what a run holds for the tools of its project.
type projectTools struct {
	plan.Tools
	slot *layers.Slot
	// userSigns is set if the user signs commits, until the user is told that the agent cannot.
	userSigns atomic.Bool
}

// lendTools gives the project's tools the user's caches, settings and interpreters.
func (r *run) lendTools(found inspection.Survey) (err error) {
	if projectRoot(r.plan.Lent) == "" || !r.def.RunsCommands() && r.plan.Guest == nil && r.command == nil {
		return nil
	}
	r.policy.Environments = map[string]string{}
	for _, dir := range found.Environments {
		r.policy.Environments[dir] = filepath.Join(dir, "bin/python")
	}
	tools := &r.tools
	tools.Tools = plan.ToolsFor(r.planned, r.plan, found.Marks, slices.Sorted(maps.Values(r.policy.Environments)))
	r.policy.Tools = slices.Concat(r.policy.Tools, tools.Interpreters)
	for _, refusal := range tools.Refusals {
		r.emit(refusal)
	}
	for name, text := range tools.Copies {
		if err := copySettings(r.policy.Home, name, text); err != nil {
			r.emit(event.Refusal{What: "your settings in ~/" + name, Why: err.Error()})
		}
	}
	if len(tools.Caches) == 0 {
		return nil
	}
	if tools.slot, err = layers.Take(r.turn.ws.Lead().Path(workspace.Caches), tools.Caches, tools.Keep); err != nil {
		return err
	}
	r.policy.Overlays = sandbox.Overlays{Layers: tools.slot.Layers, Scratch: tools.Scratch, Access: tools.Access}
	for _, cache := range tools.Caches {
		r.policy.Overlays.Dirs = append(r.policy.Overlays.Dirs, sandbox.Overlay{Path: cache.Path, Name: cache.Name})
	}
	maps.Copy(r.policy.Links, tools.Links)
	return nil
}

// lendGit gives git the user's settings, and the hooks and programs that they name.
func (r *run) lendGit(git inspection.Git) {
	maps.Copy(r.policy.Files, git.Files)
	r.tools.userSigns.Store(git.Signs)
	if slices.ContainsFunc(git.Sources, r.plan.AgentCanChange) {
		return // otherwise the agent could name any program in those settings
	}
	r.policy.Tools = slices.Concat(r.policy.Tools, git.Programs)
	for _, dir := range git.Hooks {
		if _, missing := os.Stat(dir); missing != nil || r.plan.AgentCanChange(dir) {
			continue
		}
		if _, err := hostdir.Resolve(dir, r.turn.config); err != nil {
			r.emit(event.Refusal{What: "your git hooks", Why: err.Error()})
		} else {
			r.policy.Grants = append(r.policy.Grants, sandbox.Grant{Path: dir, Follow: true})
		}
	}
}

// copySettings brings a copy in the spore's home up to date, or removes it for an empty text. It leaves alone a file that lacks
// devtools.CopyMark, since the agent has made that its own.
func copySettings(home, name, text string) error {
	const most = 2 << 20
	earlier, err := textfile.ReadIn(home, name, most)
	first, _, _ := strings.Cut(string(earlier), "\n")
	if string(earlier) == text || !errors.Is(err, fs.ErrNotExist) && !strings.Contains(first, devtools.CopyMark) {
		return nil
	}
	root, err := os.OpenRoot(home)
	if err != nil {
		return err
	}
	defer root.Close()
	if text == "" {
		return root.Remove(name)
	}
	return atomicfile.ReplaceIn(root, name, []byte(text), 0o644, atomicfile.OldOrNew)
}

// tellShortfalls reports what the sandbox could not give.
func (r *run) tellShortfalls() {
	for _, shortfall := range r.box.Shortfalls() {
		r.emit(event.Refusal{What: shortfall.Path, Why: shortfall.Why})
	}
}

// scratchCaches returns variables that move caches to the sandbox's /tmp, for a command that cannot write $HOME. It moves only the
// caches without which a tool fails. Other caches hold what tools need to read, such as models and browsers.
func (r *run) scratchCaches() (env []string) {
	settled := slices.Concat(r.plan.Env, r.plan.PassedEnv)
	if r.tools.Access == sandbox.Anyone {
		settled = r.env
	}
	for _, name := range []string{"GOCACHE", "npm_config_cache", "UV_CACHE_DIR"} {
		if !slices.ContainsFunc(settled, func(entry string) bool { return strings.HasPrefix(entry, name+"=") }) {
			env = append(env, name+"="+r.box.Tmp+"/.cache/"+name)
		}
	}
	return env
}
