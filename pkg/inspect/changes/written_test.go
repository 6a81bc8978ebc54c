package changes

import (
	"testing"

	"github.com/spore/spore/pkg/protocol/change"
)

func TestACallAccountsOnlyForWhatItWrote(t *testing.T) {
	const (
		edit       = `{"file": {"path": "/app/src/a", "sha256": "new"}, "before": {"path": "/app/src/a", "sha256": "old"}}`
		write      = `{"file": {"path": "/app/src/a", "sha256": "new"}}`
		failedEdit = `{"before": {"path": "/app/src/a", "sha256": "old"}}`
		command    = `{"out": {"sha256": "short"}, "err": {"path": "/app/log", "sha256": "new"}}`
	)
	file := func(sum string) change.State { return change.State{Mode: 0o100644, Sum: sum} }
	modified := func(path, before, after string) change.Change {
		return change.Change{Path: path, Kind: change.Modified, Before: file(before), After: file(after)}
	}
	madeDir := func(path string) change.Change {
		return change.Change{Path: path, Kind: change.Added, After: change.State{Mode: 0o40755}}
	}
	for name, c := range map[string]struct {
		record string
		change change.Change
		own    bool
	}{
		"the edited file":            {edit, modified("src/a", "old", "new"), true},
		"saved just after the edit":  {edit, modified("src/a", "old", "mine"), false},
		"saved just before the edit": {edit, modified("src/a", "older", "new"), false},
		"saved as the edit failed":   {failedEdit, modified("src/a", "old", "mine"), false},
		"another file":               {edit, modified("src/b", "old", "new"), false},
		"deleted just after":         {write, change.Change{Path: "src/a", Kind: change.Deleted, Before: file("old")}, false},
		"too large to have a sum":    {write, modified("src/a", "", ""), true},
		"its directory":              {write, madeDir("src"), true},
		"another directory":          {write, madeDir("sr"), false},
		"a command's stream":         {command, modified("log", "old", "new"), true},
		"beside a command":           {command, madeDir("src"), false},
		"a call that was cut short":  {"", modified("src/b", "old", "new"), true},
	} {
		c.change.Dir = "/app"
		changes := []change.Change{c.change}
		if WrittenBy(c.record).doubtOthers(changes); (changes[0].Doubt == "") != c.own {
			t.Errorf("%s: the doubt is %q", name, changes[0].Doubt)
		}
	}
}
