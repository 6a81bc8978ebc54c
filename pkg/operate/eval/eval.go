// Package eval gives the same tasks to several definitions, models or agents, and grades what each did.
//
//	set, err := eval.ReadSet("tasks.jsonl", eval.Columns{})
//	candidates, err := eval.Lineup{Models: []string{"a/small", "a/large"}}.Candidates(host.Config)
//	results, err := eval.Eval{Rows: set.Rows, Candidates: candidates, ...}.Run(ctx, host)
//	scores := eval.Scores(results)
//
// Each candidate is one batch. An item's output in that record is its Result, so a graded row is never run again.
// No check is ever written where an agent could read it, and none runs before the agent has ended.
package eval

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/spore/spore/pkg/agent/spawner"
	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/batch"
	"github.com/spore/spore/pkg/operate/batch/input"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/protocol/cell"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/spore"
)

// Eval is one comparison.
type Eval struct {
	// Name is the prefix of the workspaces' names. An earlier run with the same Source is resumed, unless Fresh is set.
	Name, Source string
	Fresh        bool

	Rows       []Row
	Candidates []Candidate
	// Repeat is how often each row runs, and Width how many run at once. Zero is the default.
	Repeat, Width int
	// Cost, unless zero, is a hard limit over all the calls of Run that ask for the same work.
	Cost money.Micros

	// Checks, if set, holds the files that check commands find in $CHECKS.
	Checks fs.FS
	// Secret lists the paths on this machine that would reveal the checks. Run refuses to start if an agent could read one.
	Secret []string
	// CommandTimeout bounds each setup and check command.
	CommandTimeout time.Duration

	// Omitted is called when items run without something, and Ended with each result, one call at a time. Both must be set.
	Omitted func(event.Refusal)
	Ended   func(Result)
}

// Verdict is how a row went.
type Verdict string

// The verdicts. Ungraded is for a row that failed by no fault of the candidate, as when a provider is down.
const (
	Pass     Verdict = "pass"
	Fail     Verdict = "fail"
	Ungraded Verdict = "error"
)

// Result is one candidate's try at one row.
type Result struct {
	Candidate string  `json:"candidate"`
	ID        string  `json:"id"`
	Group     string  `json:"group,omitempty"`
	Try       int     `json:"try,omitempty"`
	Verdict   Verdict `json:"verdict"`
	Why       string  `json:"why,omitempty"`

	StopReason   event.StopReason `json:"stopReason"`
	Output       string           `json:"output"`
	Rounds       int              `json:"rounds"`
	InputTokens  int64            `json:"inputTokens"`
	OutputTokens int64            `json:"outputTokens"`
	Cost         money.Micros     `json:"costMicros"`
	// Spore is the workspace whose record has the conversation.
	Spore string `json:"spore,omitempty"`
	// Earlier is set if an earlier run graded the row, so that this run paid nothing for it.
	Earlier bool `json:"earlier,omitempty"`

	failure fault.Type
}

// Left reports whether the row was not run, because the eval had stopped.
func (r Result) Left() bool { return r.StopReason == event.StopReason(cell.Left) }

// Unpaid reports whether the row stopped because the money had run out.
func (r Result) Unpaid() bool { return r.failure == fault.BudgetSpent || r.failure == fault.SpendLimit }

// Run returns each candidate's results, in the order of the rows. An error without results means that the eval was refused,
// and nothing was spent. An error with results says why some rows were not run.
func (e Eval) Run(ctx context.Context, host *spore.Host) (results [][]Result, err error) {
	if e.Repeat = max(e.Repeat, 1); e.Repeat > maxRuns || len(e.Rows)*e.Repeat*len(e.Candidates) > maxRuns {
		return nil, fault.New(fault.Usage, "an eval makes at most %d runs", maxRuns).Hint("take fewer rows or repeats")
	}
	if err := e.inspect(ctx, host); err != nil {
		return nil, err
	}
	// The checks are copied to a directory whose name an agent cannot guess. Otherwise the agent could leave a link to one
	// of their files, and a check would follow it.
	staged, err := scaffold.Stage(filepath.Join(host.Config.Home, workspace.OneOffs))
	if err != nil {
		return nil, err
	}
	defer func() { _ = sandbox.RemoveTree(staged.Dir) }()
	commands := &commands{cfg: host.Config, timeout: cmp.Or(e.CommandTimeout, 5*time.Minute), empty: staged.Path("empty"), checks: staged.Path("checks")}
	if err := commands.prepare(e.Checks); err != nil {
		return nil, err
	}
	workers, err := e.open(ctx, host, commands)
	if err != nil {
		return nil, err
	}
	for _, w := range workers {
		graded, failure := e.runAll(w)
		results, err = append(results, graded), cmp.Or(err, failure)
	}
	return results, err
}

// inspect refuses, before any money is spent, an eval that would fail or give misleading results.
func (e Eval) inspect(ctx context.Context, host *spore.Host) error {
	sums, needsSandbox := map[string]string{}, false
	for i, row := range e.Rows {
		needsSandbox = needsSandbox || row.needsWorkspace() || row.Check != ""
		err := func() (err error) {
			if row.Tree != "" && sums[row.Tree] == "" {
				sums[row.Tree], err = sumOfRowTree(row.Tree, e.Secret)
			}
			e.Rows[i].treeSum = sums[row.Tree]
			if row.Schema != "" && !json.Valid([]byte(row.Schema)) {
				return fault.New(fault.Usage, "its schema is not JSON")
			}
			for _, c := range e.Candidates {
				err = cmp.Or(err, checkExpectable(row, cmp.Or(row.Schema, c.Task.Schema)))
				if err == nil && len(row.Fields) > 0 {
					var text []byte
					if text, err = c.definitionFor(row, []byte(c.Task.Def.Text)); err == nil {
						_, err = parse("its fields", text)
					}
				}
			}
			return err
		}()
		if err != nil {
			failure := *fault.From(err, fault.Usage)
			failure.Message = fmt.Sprintf("row %.80s: %s", row.ID, failure.Message)
			return &failure
		}
	}
	for _, c := range e.Candidates {
		if needsSandbox || !hasNoTools(c.Task.Def) {
			if err := checkSecretsHidden(ctx, host.Config, c.Task.Def, e.Secret); err != nil {
				return err
			}
		}
	}
	return nil
}

// open opens every candidate's batch before any of them runs, so that a key that only the last one needs is checked at once.
func (e Eval) open(ctx context.Context, host *spore.Host, commands *commands) (workers []*worker, err error) {
	token := e.freshToken(host.Config)
	options := batch.Options{Total: len(e.Rows) * e.Repeat, Omitted: e.Omitted, Budget: e.budget(commands, token)}
	for _, c := range e.Candidates {
		options.Name = e.recordName(c)
		options.Text = fmt.Sprintf("an eval of %s, on %s of %s", c.Label, short.Plural(len(e.Rows), "row"), e.Source)
		if _, found := batch.Find(host.Config, options.Name); found && e.Fresh {
			_, err = host.Remove(options.Name, true)
		}
		var b *batch.Batch
		if err == nil {
			b, err = batch.Open(ctx, host, c.Task, options)
		}
		if err == nil {
			workers = append(workers, &worker{host: host, batch: b, ask: b.Worker, candidate: c, commands: commands, prefix: e.Name, options: options})
		}
		if err == nil && e.Fresh && len(workers) == 1 {
			err = os.Symlink(token, b.Workspace.Path(freshLink))
		}
		if err != nil {
			for _, w := range workers {
				_ = w.batch.Close(spawner.Tally{Total: options.Total, Status: 1})
			}
			return nil, err
		}
	}
	return workers, nil
}

func (e Eval) recordName(c Candidate) string {
	return batch.Name(e.Name, "eval", realPath(e.Source), c.identity)
}

// sum is a hash of everything that a row's verdict depends on.
func (r Row) sum(commands *commands) [sha256.Size]byte {
	text, _ := json.Marshal(r)
	return sha256.Sum256(fmt.Appendf(text, "%s %s", r.treeSum, commands.sumFor(r)))
}

func (e Eval) runAll(w *worker) ([]Result, error) {
	results := make([]Result, len(e.Rows)*e.Repeat)
	source := func(yield func(input.Item, error) bool) {
		tries := map[[sha256.Size]byte]int{} // a row that is written twice is tried twice
		for at := range results {
			// The item's text is only a key for the verdict. No model is given it.
			row := e.Rows[at/e.Repeat]
			sum := row.sum(w.commands)
			tries[sum]++
			if !yield(input.Item{ID: row.ID, Numbered: true, Text: fmt.Sprint(sum, tries[sum]), Fields: []input.Field{{Value: strconv.Itoa(at)}}}, nil) {
				return
			}
		}
	}
	w.batch.Worker = w.grading(func(item input.Item) (Row, *Result) {
		at, _ := strconv.Atoi(item.Fields[0].Value)
		return e.Rows[at/e.Repeat], &results[at]
	})
	width := cmp.Or(e.Width, batch.DefaultWidth(w.host.Config, w.candidate.Task))
	tally, err := w.batch.Each(source, len(results), width, func(at int, _ input.Item, ended *cell.Result, _ spawner.Tally) {
		result := &results[at]
		if ended.Output == "" {
			result.Verdict, result.StopReason, result.failure = Ungraded, event.StopReason(ended.StopReason), ended.Error
			if result.Why = spawner.Cause(ended); ended.StopReason == cell.Left {
				result.Why = "it was not run"
			}
		} else if result.Verdict == "" {
			_ = json.Unmarshal([]byte(ended.Output), result)
			result.Earlier = true
		}
		row := e.Rows[at/e.Repeat]
		result.Candidate, result.ID, result.Group, result.Try = w.candidate.Label, row.ID, row.Group, at%e.Repeat+1
		e.Ended(*result)
	})
	if err = errors.Join(err, w.batch.Close(tally)); err == nil && tally.Stopped != nil {
		err = fault.New(cmp.Or(tally.Stopped.Error, fault.SpendLimit), "%s: %s", w.candidate.Label, tally.Stopped.Detail)
	}
	return results, err
}
