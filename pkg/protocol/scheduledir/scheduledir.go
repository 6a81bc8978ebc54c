// Package scheduledir is what the runner, the agent and the tick agree on about a workspace's schedules.
package scheduledir

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/spore/spore/pkg/fault"
)

// Name is the entry of a workspace that holds its schedules.
const Name = "schedules"

// Once the agent has been allowed to write schedules, a schedule counts as the owner's only if it has a seal. A seal is the file's
// digest. It is kept in the directory Seals, where the agent cannot write. The entry LentMark in Seals records that the agent has
// been allowed.
const (
	Seals    = ".seals"
	LentMark = ".lent"
)

// Lend readies a workspace's schedules for its agent to write.
func Lend(workspaceDir string) error {
	dir := filepath.Join(workspaceDir, Name)
	if err := errors.Join(os.MkdirAll(filepath.Join(workspaceDir, Seals, LentMark), 0o755), os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return fault.New(fault.BadSchedule, "%s must be a directory, and not a link to one", dir).Hint("move the directory there")
	}
	return nil
}
