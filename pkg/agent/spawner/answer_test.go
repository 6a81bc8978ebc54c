package spawner

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spore/spore/pkg/protocol/cell"
)

func TestALinkOutOfTheDirectoryIsRefusedInPlainWords(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink(t.TempDir(), filepath.Join(dir, "data")); err != nil {
		t.Fatal(err)
	}
	result := Job{Dir: dir, Prompt: "in.md", Answer: "data/out.json"}.Run()
	if result.StopReason != cell.Refused || !strings.Contains(result.Detail, "leads out of the sub-agent's directory") {
		t.Errorf("got %+v", result)
	}
}

func TestAFanoutCannotAnswerOnStdout(t *testing.T) {
	_, err := Fanout{Job: Job{Prompt: "in.md", Answer: "-"}, Parts: t.TempDir(), Width: 1}.Run(nil)
	if err == nil || !strings.Contains(err.Error(), "is stdout") {
		t.Errorf("got %v", err)
	}
}
