package spore

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/inspect/changes"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// Changer works out which conversation a command such as undo means, and returns its name. A name is returned unchanged, except
// for "." in a project whose spore has several conversations.
//
// In that case Changer tries the actions in order, and picks a conversation that has changes for the action. If several do,
// undo and redo pick the one with the latest changes. Accept, reject and a nonzero turnNo are ambiguous then, and give an
// error.
func (h *Host) Changer(name string, turnNo int64, actions ...changes.Action) (string, error) {
	if _, err := workspace.Find(h.Config.Home, name); name != "." || err == nil {
		return name, nil
	}
	lead, err := h.Workspace(name)
	if err != nil {
		return "", err
	}
	others, err := workspace.ListConversations(lead)
	if err != nil || others == nil {
		return name, err
	}
	var names []string
	for _, ws := range append(others, lead) {
		names = append(names, ws.Name)
	}
	for _, action := range actions {
		found, err := h.changers(names, action, turnNo)
		switch {
		case err != nil:
			return "", err
		case len(found) > 1 && turnNo != 0:
			return "", fault.New(fault.Usage, "each of %s has changes in a turn %d", strings.Join(found, ", "), turnNo).Hint("give one spore's name in place of the dot")
		case len(found) > 1 && (action == changes.Accept || action == changes.Reject):
			return "", fault.New(fault.Usage, "each of %s has pending changes", strings.Join(found, ", ")).Hint("give one spore's name in place of the dot; the first has the latest changes")
		case len(found) > 0:
			return found[0], nil
		}
	}
	return name, nil
}

// changers returns the names that have changes for an action, with the most recently changed first.
func (h *Host) changers(names []string, action changes.Action, turnNo int64) (found []string, _ error) {
	at := map[string]string{}
	for _, name := range names {
		rec, err := h.openWithChanges(name)
		if err != nil {
			return nil, err
		}
		err = rec.Read(func(tx record.Tx) {
			turns := changes.Pick(tx, changes.StoreOf(rec.Workspace), action, turnNo)
			if turns == nil {
				return
			}
			found, at[name] = append(found, name), tx.ChangedAt(slices.Max(turns))
			if action == changes.Redo {
				at[name] = cmp.Or(tx.SettledAt(turns[0]), at[name])
			}
		})
		rec.Close()
		if err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(found, func(a, b string) int { return cmp.Compare(at[b], at[a]) })
	return found, nil
}
