package workspace

import (
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
)

// PermissionFile lists what a person has allowed permanently. Conversations use their spore's file, and no agent can read it.
const PermissionFile = "permissions.json"

const maxPermissions = 4 << 20

// Permissions returns what has been allowed permanently.
func (w Workspace) Permissions() ([]event.Leave, error) {
	all := []event.Leave{}
	for _, path := range w.permissionsPaths() {
		text, err := textfile.ReadIfAny(path, maxPermissions)
		if err != nil {
			return nil, err
		}
		leaves, err := parsePermissions(path, text)
		if err != nil {
			return nil, err
		}
		all = append(all, leaves...)
	}
	return all, nil
}

// permissionsPath is where a kind of permission is stored. One-offs share one file of allowed hosts, or "always" would last
// only one turn.
func (w Workspace) permissionsPath(kind event.LeaveKind) string {
	if kind == event.ToConnect && w.IsOneOff() {
		return filepath.Join(filepath.Dir(w.Dir), "."+PermissionFile)
	}
	return w.Lead().Path(PermissionFile)
}

func (w Workspace) permissionsPaths() []string {
	return slices.Compact([]string{w.permissionsPath(event.ToEdit), w.permissionsPath(event.ToConnect)})
}

func parsePermissions(path string, text []byte) ([]event.Leave, error) {
	all := []event.Leave{}
	if len(text) > 0 && json.Unmarshal(text, &all) != nil {
		return nil, fault.New(fault.Usage, "%s is damaged", path).Hint("spore approvals NAME --forget clears it")
	}
	return all, nil
}

// Permit remembers a permission.
func (w Workspace) Permit(leave event.Leave) error {
	path := w.permissionsPath(leave.Kind)
	return textfile.Update(path, maxPermissions, func(before []byte) ([]byte, error) {
		all, err := parsePermissions(path, before)
		if err != nil || slices.Contains(all, leave) {
			return before, err
		}
		return json.Marshal(append(all, leave))
	})
}

// ForgetPermissions removes every remembered permission.
func (w Workspace) ForgetPermissions() error {
	for _, path := range w.permissionsPaths() {
		if err := textfile.Update(path, maxPermissions, func([]byte) ([]byte, error) { return []byte("[]"), nil }); err != nil {
			return err
		}
	}
	return nil
}
