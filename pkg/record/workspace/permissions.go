package workspace

import (
	"encoding/json"
	"slices"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
)

// PermissionFile lists what a person has allowed for good. Threads use their lead's, and no agent sees it.
const PermissionFile = "permissions.json"

const maxPermissions = 4 << 20

// Permissions returns what has been allowed for good.
func (w Workspace) Permissions() ([]event.Leave, error) {
	path := w.permissionsPath()
	text, err := textfile.ReadIfAny(path, maxPermissions)
	if err != nil {
		return nil, err
	}
	return parsePermissions(path, text)
}

func (w Workspace) permissionsPath() string { return w.Lead().Path(PermissionFile) }

func parsePermissions(path string, text []byte) ([]event.Leave, error) {
	all := []event.Leave{}
	if len(text) > 0 && json.Unmarshal(text, &all) != nil {
		return nil, fault.New(fault.Usage, "%s is damaged", path).Hint("spore approvals NAME --forget clears it")
	}
	return all, nil
}

// Permit remembers a leave.
func (w Workspace) Permit(leave event.Leave) error {
	path := w.permissionsPath()
	return textfile.Update(path, maxPermissions, func(before []byte) ([]byte, error) {
		all, err := parsePermissions(path, before)
		if err != nil || slices.Contains(all, leave) {
			return before, err
		}
		return json.Marshal(append(all, leave))
	})
}

// ForgetPermissions takes them all back.
func (w Workspace) ForgetPermissions() error {
	return textfile.Update(w.permissionsPath(), maxPermissions, func([]byte) ([]byte, error) { return []byte("[]"), nil })
}
