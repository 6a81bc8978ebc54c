package eval

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/operate/batch"
	"github.com/spore/spore/pkg/record/workspace"
)

// freshLink is a symbolic link in the first candidate's workspace. Its target is a token that is new with each Fresh run.
const freshLink = "fresh"

// freshToken returns a new token for a Fresh run, and otherwise that of the last Fresh run. The token is part of the
// budget's name, so a resumed run keeps counting against the same budget.
func (e Eval) freshToken(cfg *config.Config) (token string) {
	if e.Fresh {
		return rand.Text()
	}
	if ws, found := batch.Find(cfg, e.recordName(e.Candidates[0])); found {
		token, _ = os.Readlink(ws.Path(freshLink))
	}
	return token
}

// budget returns the eval's budget. The same work always gets the same name, so Cost applies across all its runs, as in a
// batch.
func (e Eval) budget(commands *commands, freshToken string) workspace.Budget {
	if e.Cost == 0 {
		return workspace.Budget{}
	}
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %d", freshToken, e.Repeat)
	for _, c := range e.Candidates {
		fmt.Fprintf(sum, "%q %x", e.recordName(c), c.Task.Sum)
	}
	for _, row := range e.Rows {
		fmt.Fprintf(sum, "%x", row.sum(commands))
	}
	return workspace.Budget{Name: fmt.Sprintf("%s-%x", e.recordName(e.Candidates[0]), sum.Sum(nil)[:3]), Cost: e.Cost}
}
