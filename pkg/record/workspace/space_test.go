package workspace_test

import (
	"path/filepath"
	"testing"

	"github.com/spore/spore/pkg/record/workspace"
)

func TestAFileSystemWithNoSizeIsNotFull(t *testing.T) {
	if free := workspace.FreeSpace("/proc"); free != workspace.Unmeasured {
		t.Errorf("/proc, which has no blocks, has %d bytes free", free)
	}
	if free := workspace.FreeSpace(filepath.Join(t.TempDir(), "not", "made")); free <= 0 || free == workspace.Unmeasured {
		t.Errorf("a directory to come has %d bytes free", free)
	}
}
