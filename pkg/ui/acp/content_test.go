package acp

import (
	"os"
	"testing"

	"github.com/spore/spore/pkg/ui/acp/editor"
)

func TestALinksFragmentIsNoPartOfItsPath(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/C#.md", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	s := &session{Session: editor.Session{Dir: dir}, cwd: dir}
	for link, want := range map[string]string{
		"f.txt#L1:2": "f.txt (lines 1 to 2)", "f.txt?symbol=x#L3-L14": "f.txt (lines 3 to 14)", "f.txt#L5:5": "f.txt (line 5)",
		"f.md#usage": "f.md (at usage)", "a%23L1": "a#L1", "C#.md": "C#.md",
	} {
		if got, reachable := s.locate("file://" + dir + "/" + link); got != dir+"/"+want || !reachable {
			t.Errorf("%s is %s", link, got)
		}
	}
}
