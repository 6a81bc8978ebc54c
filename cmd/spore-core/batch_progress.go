package main

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spore/spore/pkg/agent/spawner"
	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/batch/input"
	"github.com/spore/spore/pkg/protocol/cell"
	"github.com/spore/spore/pkg/ui/cli"
)

// maxFailuresShown keeps a batch whose every item fails from flooding the terminal. The output has them all.
const maxFailuresShown = 20

// batchProgress shows a batch's progress on stderr. On a terminal it redraws one line, and otherwise it prints a line now
// and then.
type batchProgress struct {
	// precursor is the path of the file that has each item's limits.
	precursor string
	began     time.Time
	erase     string
	done      chan struct{}

	mu    sync.Mutex
	tally spawner.Tally
	// limited counts the items that failed at each of the precursor's limits. lasting is set once an item has failed in a way that
	// the same command would repeat.
	limited map[string]int
	lasting bool
}

func startProgress(record, precursor string, total int) *batchProgress {
	p := &batchProgress{precursor: precursor, limited: map[string]int{}, began: time.Now(), tally: spawner.Tally{Total: total}, done: make(chan struct{})}
	interval := 30 * time.Second
	if cli.IsTerminal(os.Stderr) {
		p.erase, interval = "\r\x1b[K", 200*time.Millisecond
	}
	cli.Notef("spore: %s, on record as %s", short.Plural(total, "item"), record)
	go func() {
		for {
			select {
			case <-time.After(interval):
				p.show()
			case <-p.done:
				return
			}
		}
	}()
	return p
}

func (p *batchProgress) show() {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := p.tally
	line := fmt.Sprintf("%d/%d, %d failed, %s", t.Total-t.Left(), t.Total, t.Failed, short.Dollars(t.Cost))
	if ran := t.Answered + t.Failed; ran > 0 {
		each := time.Since(p.began) / time.Duration(ran)
		line += fmt.Sprintf(", %s a minute, %s left", short.Count(int64(time.Minute/max(each, 1))), short.Duration(each*time.Duration(t.Left())))
	}
	select {
	case <-p.done:
	default:
		if p.erase == "" {
			line = "spore: " + line + "\n"
		}
		fmt.Fprint(cli.Stderr, p.erase+line)
	}
}

// withProgress returns a callback that passes each result to keep, and prints those that failed.
func (p *batchProgress) withProgress(keep func(int, input.Item, *cell.Result)) func(int, input.Item, *cell.Result, spawner.Tally) {
	return func(at int, item input.Item, result *cell.Result, tally spawner.Tally) {
		keep(at, item, result)
		p.mu.Lock()
		defer p.mu.Unlock()
		// A failure that stops the batch is printed only once, at the end.
		if tally.Failed > p.tally.Failed && tally.Stopped == nil {
			if p.countCause(result); tally.Failed <= maxFailuresShown {
				fmt.Fprint(cli.Stderr, p.erase)
				cli.Notef("spore: %s: %s: %s", plain.Line(item.ID, 200), result.StopReason, spawner.Cause(result))
			}
		}
		p.tally = tally
	}
}

// itemLimits are the fields of a precursor that bound one item. A stop reason such as hard:cost ends in the field's name.
var itemLimits = []string{"cost", "rounds", "wall"}

func (p *batchProgress) countCause(failed *cell.Result) {
	_, limit, _ := strings.Cut(string(failed.StopReason), ":")
	if failed.Error == fault.CostLimit {
		limit = "cost"
	}
	p.limited[limit]++
	p.lasting = p.lasting || limit == "cost" || failed.StopReason == cell.Refused || failed.Error == fault.ContextOverflow
}

func (p *batchProgress) finish(tally spawner.Tally, waits bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.done)
	fmt.Fprint(cli.Stderr, p.erase)
	if tally.Stopped != nil {
		cli.Notef("spore: stopped early: %s", spawner.Cause(tally.Stopped))
	}
	cli.Notef("spore: %s, in %s", tally, short.Duration(time.Since(p.began)))
	for _, limit := range itemLimits {
		if count := p.limited[limit]; count > 0 {
			cli.Notef("spore: %s reached the limit on one item's %s; to allow more, raise %[2]s: in %s", short.Plural(count, "item"), limit, p.precursor)
		}
	}
	if tally.Status != 0 && !waits {
		again := "the same command"
		if p.lasting {
			again = "once that is fixed, " + again
		}
		if tally.Stopped != nil && tally.Stopped.Error == fault.BudgetSpent {
			again += " with a higher --cost"
		}
		cli.Notef("spore: %s runs the %d that have no answer", again, tally.Failed+tally.Cancelled+tally.Left())
	}
}
