package batch

import (
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/spawn"
	"github.com/spore/spore/pkg/runner"
)

func checkDeferrable(task *spawn.Task, plan *runner.ItemPlan) error {
	if len(task.Def.Tools) > 0 {
		return fault.New(fault.Usage, "--deferred is for a precursor with no tools, and %s has some", task.Def.Name)
	}
	return plan.CheckDeferrable()
}

// Collect fetches the results that earlier runs left at a provider's batch API. Call it before the first item. After that,
// an item that still waits for the provider ends as cell.Left.
func (b *Batch) Collect() error {
	if b.asker == nil {
		return nil
	}
	return b.asker.TakeUpDeferred(b.Context(), b.deferred)
}

// Submit sends the deferred calls, and returns how many requests are now waiting at providers. Call it after the last item.
func (b *Batch) Submit() (waiting int, err error) {
	if b.asker != nil {
		b.waiting, err = b.asker.FinishDeferred(b.Context())
	}
	return b.waiting, err
}
