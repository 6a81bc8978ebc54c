package spore

import (
	"cmp"

	"github.com/spore/spore/pkg/config/choice"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/fault"
)

// SetEffort sets the reasoning effort of one conversation, from its next turn. It does not change the definition.
func (h *Host) SetEffort(name, effort string) error {
	ws, err := h.Workspace(name)
	if err = cmp.Or(err, CheckEffort(effort)); err != nil {
		return err
	}
	return choice.SetEffort(ws, effort)
}

// CheckEffort returns an error unless effort is a known level of reasoning effort.
func CheckEffort(effort string) error {
	if _, err := definition.ParseEffort(effort); err != nil {
		return fault.New(fault.Usage, "effort: %w", err)
	}
	return nil
}
