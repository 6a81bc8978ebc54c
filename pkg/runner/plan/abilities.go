package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/scheduledir"
	"github.com/spore/spore/pkg/protocol/toolspec"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/sandbox"
)

// Memory is how a spore's memory is searched.
type Memory struct {
	definition.Memory
	// Embedder and Store are set for a search by meaning. Store's URL is nil if the vectors stay on this machine.
	Embedder protocol.Route
	Store    config.VectorStore
}

// memory offers $SPORE_RECALL, and tells the model where its notes go.
func (p *planner) memory() (err error) {
	if p.Parent != nil || p.Def.Memory.Kind == "" {
		return nil
	}
	p.Memory = &Memory{Memory: p.Def.Memory}
	if p.Memory.Kind == definition.Vectors {
		if err := p.vectors(); err != nil {
			return err
		}
	}
	var advice []string
	if !p.Workspace.IsOneOff() && slices.ContainsFunc(p.Def.Tools, toolspec.Writes) {
		advice = append(advice, "Write what is worth remembering to "+p.own("data/memory/TOPIC.md")+".")
	}
	if p.Can.Recall = p.Memory.Pull > 0 && p.Def.RunsCommands(); p.Can.Recall {
		advice = append(advice, "`$SPORE_RECALL words` searches your memory and older conversation.")
		err = p.offer("recall", "spore-kit")
	}
	if len(advice) > 0 {
		p.System = append(p.System, strings.Join(advice, " "))
	}
	return err
}

func (p *planner) vectors() error {
	route, err := p.Settings.Route(p.Memory.Embedding, p.Dir)
	if err != nil {
		return err
	}
	if route.API != protocol.Chat && route.API != protocol.Responses {
		return fault.New(fault.Usage, "embedding names %s, whose provider has no embeddings", route.Model).
			Hint("name a model of a provider with OpenAI's API, or write memory: bm25")
	}
	p.Memory.Embedder = route
	p.Memory.Store, err = p.Settings.VectorStore()
	return err
}

// sql lets a spore read its own record through $SPORE_SQL. A sub-agent may not.
func (p *planner) sql() error {
	if p.Can.SQL = p.Parent == nil; !p.Can.SQL {
		return nil
	}
	return p.offer("sql", "spore-kit")
}

// schedules lets the agent write schedules/. A tick checks whatever it leaves there.
func (p *planner) schedules() error {
	grant := p.Def.Schedules
	if p.Can.Schedules = p.Parent == nil && grant.Count > 0; !p.Can.Schedules {
		return nil
	}
	p.grant(p.Workspace.Path(scheduledir.Name), sandbox.Writable)
	p.System = append(p.System, fmt.Sprintf("You can have a message sent to you later, or again and again: write %s as reference.md shows. "+
		"You may keep %d, each firing at most once in %s.", p.own("schedules/NAME.cmk"), grant.Count, units.FormatDuration(grant.Interval)))
	return nil
}

// jobs offers $SPORE_JOB. A one-off does not get it, since it has no later turn to hear of a job's end.
func (p *planner) jobs() error {
	if p.Can.Jobs = p.Parent == nil && p.Def.Jobs.Count > 0 && !p.Workspace.IsOneOff(); !p.Can.Jobs {
		return nil
	}
	return p.offer("job", "spore-kit")
}

// spawn offers $SPORE_SPAWN and $SPORE_FANOUT. A sub-agent has neither.
func (p *planner) spawn() error {
	if p.Can.Spawn = p.Parent == nil && slices.Contains(p.Def.Tools, toolspec.WsExec); !p.Can.Spawn {
		return nil
	}
	return errors.Join(p.offer("spawn", "spore-spawn"), p.offer("fanout", "spore-kit"))
}

// enzymes offers $SPORE_ENZYME to a sub-agent whose precursor lists any.
func (p *planner) enzymes() error {
	if p.Can.Enzymes = p.Parent != nil && len(p.Def.Enzymes) > 0; !p.Can.Enzymes {
		return nil
	}
	return p.offer("enzyme", "spore-kit")
}

// notes turns on the lists of skills and libraries, for a spore that could use them.
func (p *planner) notes() error {
	p.Can.LibraryList = p.Parent == nil && p.Def.RunsCommands()
	p.Can.Skills = p.Parent == nil && (p.Def.RunsCommands() || slices.Contains(p.Def.Tools, toolspec.Read))
	return nil
}

// mode applies the mode that the sender chose.
func (p *planner) mode() error {
	mode := p.Terms.Mode
	if mode != "" && mode != record.WriteMode && p.Policy.Mode == sandbox.Unsafe {
		return fault.New(fault.Usage, "the mode %s cannot be enforced in an unconfined turn", mode).Hint("leave out --unsafe")
	}
	p.ReadOnly = p.ReadOnly || mode == record.ReadOnly
	return nil
}
