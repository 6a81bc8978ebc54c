package backup

import (
	"testing"

	"github.com/spore/spore/pkg/base/money"
)

func TestOnlyBudgetsThatTheUserNamedAreListed(t *testing.T) {
	var r Restored
	r.addBudgets(manifest{Budgets: []string{"batch-a-1", "batch-b-2", "old", "pdfs"}, Spent: map[string]money.Micros{"pdfs": 1_500_000}})
	if len(r.Missing) != 2 || r.Missing[0].Message != "budgets start again from zero: old, pdfs had spent $1.50" {
		t.Errorf("got %v", r.Missing)
	}
}
