package dispatch

import (
	"cmp"
	"slices"
	"time"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/clock"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/spore"
)

// Listed is a work item, and the spore or conversation that accepted it.
type Listed struct {
	Spore string `json:"spore"`
	record.Work
}

// List returns the unfinished work of a spore and its conversations, or of all spores if name is empty. For each record it
// adds up to latest recent items in any state.
func List(host *spore.Host, name string, latest int) (all []Listed, err error) {
	spaces, err := withConversations(host, name)
	for _, ws := range spaces {
		if summary, err := record.Summarize(ws); err == nil && latest == 0 && summary.Work == (record.WorkTally{}) {
			continue
		}
		rec, err := record.Open(ws)
		if err != nil {
			return all, err
		}
		var works []record.Work
		err = rec.Read(func(tx record.Tx) { works = append(tx.UnfinishedWork(), tx.LatestWork(latest)...) })
		if rec.Close(); err != nil {
			return all, err
		}
		slices.SortFunc(works, func(a, b record.Work) int { return int(a.WorkNo - b.WorkNo) })
		for _, w := range slices.CompactFunc(works, func(a, b record.Work) bool { return a.WorkNo == b.WorkNo }) {
			all = append(all, Listed{ws.Name, w})
		}
	}
	return all, err
}

func withConversations(host *spore.Host, name string) ([]workspace.Workspace, error) {
	if name == "" {
		return workspace.ListAll(host.Config.Home)
	}
	ws, err := host.Workspace(name)
	if err != nil {
		return nil, err
	}
	nested, err := ws.Nested()
	return append([]workspace.Workspace{ws}, nested...), err
}

// Retry makes work run as soon as it can, and resets its limits on attempts and cost. With no numbers, it takes all work
// that is given up or retrying. With no name, it covers every spore.
func Retry(host *spore.Host, name string, numbers []int64) ([]Listed, error) {
	states := []record.WorkState{record.WorkGivenUp, record.WorkRetrying}
	if len(numbers) > 0 {
		states = append(states, record.WorkDropped)
	}
	return change(host, name, numbers, states, func(w *record.Work) {
		w.State, w.RerunAfter, w.Deadline, w.Error, w.Detail = record.WorkWaiting, new(len(w.Attempts)), time.Time{}, "", ""
	})
}

// Drop dismisses work that is not running. With no numbers, it takes all work that is given up.
func Drop(host *spore.Host, name string, numbers []int64) ([]Listed, error) {
	states := []record.WorkState{record.WorkGivenUp}
	if len(numbers) > 0 {
		states = append(states, record.WorkWaiting, record.WorkRetrying)
	}
	return change(host, name, numbers, states, func(w *record.Work) { w.State, w.Detail = record.WorkDropped, "a person dropped it" })
}

// change edits the work that is in one of the given states, and returns the result. It goes on past a broken spore.
func change(host *spore.Host, name string, numbers []int64, states []record.WorkState, edit func(*record.Work)) (changed []Listed, err error) {
	spaces, err := withConversations(host, name)
	if err != nil {
		return nil, err
	}
	if len(numbers) > 0 {
		spaces = spaces[:1]
	}
	var failed error
	for _, ws := range spaces {
		if summary, err := record.Summarize(ws); err == nil && len(numbers) == 0 && summary.Work == (record.WorkTally{}) {
			continue
		}
		r := &release{host: host, now: time.Now, tell: func(clock.Ticked) {}}
		err := r.withLock(ws, true, func() error {
			var works []record.Work
			err := r.rec.WriteSynced(func(tx record.Tx) {
				works = pick(tx, ws, numbers, states)
				for _, w := range works {
					w.NextAt, w.Untold = time.Time{}, false
					edit(&w)
					tx.Advance(w)
				}
			})
			if err == nil {
				_, err = r.moveWork()
			}
			if err != nil {
				return err
			}
			return r.rec.Read(func(tx record.Tx) {
				for _, w := range works {
					changed = append(changed, Listed{ws.Name, tx.Work(w.WorkNo)})
				}
			})
		})
		failed = cmp.Or(failed, err)
	}
	return changed, failed
}

func pick(tx record.Tx, ws workspace.Workspace, numbers []int64, states []record.WorkState) (works []record.Work) {
	if len(numbers) == 0 {
		return slices.DeleteFunc(tx.UnfinishedWork(), func(w record.Work) bool { return !slices.Contains(states, w.State) })
	}
	for _, workNo := range slices.Compact(slices.Sorted(slices.Values(numbers))) {
		switch w := tx.Work(workNo); {
		case w.WorkNo == 0:
			tx.Fail(fault.New(fault.NotFound, "%s has no work %d", ws.Name, workNo).Hint("spore work ls %s lists it", ws.Name))
		case !slices.Contains(states, w.State):
			tx.Fail(fault.New(fault.Usage, "work %d is %s", workNo, w.State).Hint("nothing was changed"))
		default:
			works = append(works, w)
		}
	}
	return works
}
