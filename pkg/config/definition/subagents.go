package definition

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/suggest"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/toolspec"
)

// A sub-agent's share of its spore's ram and processes, if its precursor does not set them.
const (
	// commandCells is how many sub-agents that run commands fit side by side.
	commandCells = 8
	fileCellRAM  = 64 * units.MB
)

func (d *Definition) cellFields() []field {
	return []field{{key: "cell-models", example: "[low=anthropic/claude-haiku-5-5]", in: inSpore, set: func(items []string) error {
		d.CellModels = map[string]string{}
		for _, item := range items {
			name, model, _ := strings.Cut(item, "=")
			name, model = strings.TrimSpace(name), strings.TrimSpace(model)
			if _, err := alias(name); err != nil || name == "" || model == "" {
				return fmt.Errorf("%.80q is not alias=provider/id", item)
			}
			if d.CellModels[name] != "" {
				return fmt.Errorf("the alias %.80q is there twice", name)
			}
			if _, err := modelName(model); err != nil {
				return err
			}
			d.CellModels[name] = model
		}
		return nil
	}}}
}

// RunsCommands reports whether a tool lets the agent start programs.
func (d *Definition) RunsCommands() bool {
	return slices.Contains(d.Tools, toolspec.Exec) || slices.Contains(d.Tools, toolspec.WsExec)
}

// Beneath fills in a precursor's defaults from its spore, and refuses a precursor that asks for more than the spore has. Cost
// and wall need no check, because the spore's own limits cover all its sub-agents together.
func (d *Definition) Beneath(spore *Definition) error {
	more := func(what string) error {
		return fault.New(fault.Denied, "the precursor has %s", what).Hint("a precursor cannot have more than its spore has")
	}
	for _, tool := range d.Tools {
		if !slices.Contains(spore.Tools, tool) {
			return more("the tool " + tool + ", and its spore does not")
		}
	}
	if spore.smallHost && d.RAM <= DefaultRAM {
		d.RAM = min(d.RAM, spore.RAM) // so that a definition that is valid on a large machine is valid here too
	}
	switch {
	case d.Images.Count > spore.Images.Count || d.Images.Count > 0 && d.Images.Bytes > spore.Images.Bytes:
		return more("more or larger images than its spore")
	case d.Limits.Rounds.Hard > spore.Limits.Rounds.Hard:
		return more(fmt.Sprintf("more rounds than its spore's %d", spore.Limits.Rounds.Hard))
	case d.RAM > spore.RAM:
		return more("more ram than its spore's " + units.FormatSize(spore.RAM))
	case d.Processes > spore.Processes:
		return more(fmt.Sprintf("more processes than its spore's %d", spore.Processes))
	}
	if d.RunsCommands() {
		d.RAM = cmp.Or(d.RAM, max(spore.RAM/commandCells, min(fileCellRAM, spore.RAM)))
		d.Processes = cmp.Or(d.Processes, max(spore.Processes/commandCells, leastProcesses))
	} else if len(d.Tools) > 0 {
		d.RAM, d.Processes = cmp.Or(d.RAM, min(fileCellRAM, spore.RAM)), 0
	}
	d.History = spore.History

	switch model, offered := spore.CellModels[d.Model]; {
	case offered:
		d.Model = model
	case d.Model == "" || len(spore.CellModels) == 0:
		d.Model, d.Fallback = spore.Model, spore.Fallback
	default:
		return fault.New(fault.Denied, "the precursor has the model %.80q, which is not in its spore's cell-models", d.Model).
			Hint("%s", suggest.Hint(d.Model, slices.Sorted(maps.Keys(spore.CellModels))))
	}
	return nil
}

// Keeps reports whether an answer is kept. wrapped says whether the answer came at a soft limit.
func (o OnWrap) Keeps(wrapped bool) bool { return !wrapped || o == Keep }
