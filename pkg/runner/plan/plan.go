// Package plan works out what a run will be given: its sandbox, models, network, programs and prompt.
//
//	p, err := plan.Make(plan.Request{Workspace: ws, Settings: settings, Definition: def})
//
// A Plan is plain data. Making one reads the configuration and looks at directories, but writes
// nothing, starts nothing and asks nobody. So a sender can make one to refuse a message that could only fail.
package plan

import (
	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/config/devtools"
	"github.com/spore/spore/pkg/config/plugin"
	"github.com/spore/spore/pkg/config/spens"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/source"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner/guest"
	"github.com/spore/spore/pkg/sandbox"
)

// Request is all that a plan is made from. With neither Cell nor Command, it is for a turn.
type Request struct {
	Workspace  workspace.Workspace
	Settings   *config.Config
	Definition *definition.Definition
	Terms      record.Terms
	// Approved is the Untrusted.Leave of an earlier plan, once a person has allowed it.
	Approved event.Leave

	Cell    *Cell
	Command *Command
}

// Cell asks for the plan of a sub-agent.
type Cell struct {
	Parent *Plan
	Dir    string
}

// Command asks for the plan of one command, with no model.
type Command struct {
	// Writes lists the directories, relative to the workspace, that it may change.
	Writes []string
	// Job says that it is a job, which may also change the grants of jobs.writes.
	Job bool
}

// Plan is what a run will be given.
type Plan struct {
	// Def is the definition, with the project's .spens.config.json applied to it.
	Def *definition.Definition
	// Untrusted, if set, is that file. It asks for more than it has been allowed, and gets none of that in this plan.
	Untrusted *spens.File
	// Refusals tell the user what was left out of the run.
	Refusals []event.Refusal

	// Dir is the run's workspace, and WorkDir is where its commands start.
	Dir, WorkDir string
	// Policy is not complete yet. It lacks the proxy's files, and whatever only a search of Lent can find.
	Policy sandbox.Policy
	Lent   []LentDir
	// NoSandbox is for a sub-agent with no tools, which can only talk.
	NoSandbox bool
	// ReadOnly takes write access from every grant as the sandbox is built.
	ReadOnly bool
	// Env is added to the sandbox's own variables, and then PassedEnv, which comes from the host.
	Env, PassedEnv []string
	// Shell is the shell environment of the last person who sent a message to a project's spore, or nil.
	Shell devtools.Shell
	// Programs names the entries of Policy.Programs whose paths commands find in $SPORE_<NAME>.
	Programs []string
	// Libraries are the directories that the sporangium lends.
	Libraries []string
	Plugins   []*plugin.Plugin

	// Routes are the models that the run may call, the definition's own first.
	Routes []protocol.Route
	// SharedBudget names a limit on cost that other processes share, and SharedCost is its amount.
	SharedBudget string
	SharedCost   money.Micros
	// System holds the paragraphs of the system prompt. They must not vary from turn to turn.
	System []string
	// Guest, if set, is the third-party agent that runs in place of spore-agent.
	Guest *guest.Template

	Network Network
	Sources []source.Source
	MCP     []MCPServer
	// Memory is nil for a run that has none.
	Memory *Memory
	Can    Abilities
}

// Abilities says which of the runner's services a run has.
type Abilities struct {
	SQL, Recall, Schedules, Jobs, Say, Propose, Spawn, Enzymes, Skills, LibraryList bool
}

// planner fills in a plan. Parent is nil unless the plan is a sub-agent's.
type planner struct {
	Request
	*Plan
	Parent *Plan
	// spensSecrets are added to the network last, so that the definition's own secrets win.
	spensSecrets  []protocol.Secret
	pluginSources []source.Source
}

// Make returns the plan, or the reason why the run could not start.
func Make(request Request) (*Plan, error) {
	def := *request.Definition
	p := &planner{Request: request, Plan: &Plan{Def: &def, Dir: request.Workspace.Shared().Dir}}
	if cell := request.Cell; cell != nil {
		p.Parent, p.Dir, p.NoSandbox = cell.Parent, cell.Dir, len(def.Tools) == 0
	}
	p.WorkDir = p.Dir
	p.Policy = sandbox.Policy{Mode: Confinement(p.Settings, p.Terms.Unsafe), Programs: map[string]string{}, Files: map[string]string{}, Links: map[string]string{}}
	for _, step := range p.steps() {
		if err := step(); err != nil {
			return nil, err
		}
	}
	p.addSpensSecrets()
	return p.Plan, nil
}

// steps are in the order of the system prompt's paragraphs. Each may read what an earlier one has set.
func (p *planner) steps() []func() error {
	switch {
	case p.NoSandbox: // its network rules are only checked, to refuse a precursor that asks for too much
		return []func() error{p.models, p.prompt, p.networkRules}
	case p.Command != nil:
		return []func() error{p.spens, p.workspace, p.environment, p.shell, p.toolchain, p.libraries, p.grants, p.network, p.ports, p.sql, p.command}
	}
	return []func() error{
		p.spens, p.workspace, p.sharedHome, p.environment, p.shell, p.toolchain, p.libraries,
		p.models, p.prompt, p.grants, p.network, p.plugins, p.sources, p.mcp,
		p.sql, p.memory, p.schedules, p.jobs, p.actions, p.ports, p.spawn, p.enzymes, p.notes,
		p.agent, p.mode,
	}
}

// Confinement is the mode that a message's turn runs in.
func Confinement(settings *config.Config, unsafe bool) sandbox.Mode {
	switch {
	case unsafe:
		return sandbox.Unsafe
	case !settings.Contain:
		return sandbox.Uncontained
	}
	return sandbox.Contained
}
