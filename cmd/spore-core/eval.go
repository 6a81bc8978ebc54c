package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/batch"
	"github.com/spore/spore/pkg/operate/eval"
	"github.com/spore/spore/pkg/protocol/cell"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
	"github.com/spore/spore/pkg/ui/render"
)

func init() {
	register("eval", talking, "Compare definitions, models or agents on tasks that have checks.", &evalCmd{})
}

type evalCmd struct {
	Rows         []string `arg:"" optional:"" help:"Only the rows with these ids or groups."`
	Input        string   `required:"" placeholder:"FILE" help:"The tasks, as rows of CSV or JSONL. - is stdin."`
	Definition   []string `sep:"none" placeholder:"FILE" help:"A spore.cmk or a precursor. Repeat it to compare."`
	Model        []string `placeholder:"PROVIDER/ID" help:"A model, in place of the definition's. Repeat it to compare."`
	Agent        []string `placeholder:"NAME" help:"An agent, such as spore or pi. Repeat it to compare."`
	Effort       string   `placeholder:"LEVEL" help:"How hard the models reason, from none to max."`
	Temperature  string   `placeholder:"N" help:"The models' sampling temperature, from 0 to 2."`
	ID           string   `name:"id" placeholder:"COLUMN" help:"The column that names a row. The default is id, or else the row's number."`
	Columns      []string `placeholder:"A,B" help:"Give the model these columns. The default is prompt."`
	Expected     string   `placeholder:"COLUMN" help:"The column that has the right answer. The default is expected."`
	Checks       string   `placeholder:"DIR" help:"Files that only the check commands can read."`
	CheckTimeout string   `default:"5m" placeholder:"TIME" help:"The limit for each setup or check command. The default is 5m."`
	Repeat       int      `default:"1" placeholder:"N" help:"Run each row this many times."`
	MinPass      string   `default:"100%" placeholder:"RATE" help:"Fail if a pass rate is below this, as in 90% or 0.9. The default is 100%."`
	Cost         string   `placeholder:"DOLLARS" help:"The most that the eval may cost, over all its runs."`
	Width        int      `placeholder:"N" help:"How many rows run at once."`
	Fresh        bool     `help:"Forget the verdicts of earlier runs."`
	Out          string   `placeholder:"FILE" help:"Write each result there, as a line of JSON."`
}

func (*evalCmd) Help() string {
	return `  spore eval --input tasks.jsonl --model lab/small --model lab/large
  spore eval --input tickets.csv --columns text --expected team --definition classify.cmk --min-pass 90%`
}

// evalIncomplete is the exit status that tells CI that a rerun may help. A low score has another status.
const evalIncomplete cli.Status = 3

func (c *evalCmd) Run(flags *globals, host *spore.Host) error {
	least, err := parseRate(c.MinPass)
	if err != nil {
		return err
	}
	e, err := c.prepare(host)
	if err != nil {
		return err
	}
	ctx := flags.session.catch(interruptions(true))
	results, stopped := e.Run(ctx, host)
	if flags.session.release(); results != nil {
		scores := eval.Scores(results)
		if err = cmp.Or(c.write(results), printScores(results, scores, flags.JSON)); err != nil || stopped != nil {
			stopped = cli.WithStatus(cmp.Or(err, stopped), evalIncomplete)
		} else if ctx.Err() == nil {
			stopped = evalStatus(scores, least)
		}
	}
	if ctx.Err() != nil {
		return errInterrupted
	}
	return stopped
}

// parseRate parses a rate such as 90% or 0.9. It refuses a bare number above 1, so that a rate is never out by a factor of
// 100.
func parseRate(text string) (float64, error) {
	number, percent := strings.CutSuffix(text, "%")
	rate, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if percent {
		rate = math.Round(rate*1e7) / 1e9
	}
	if inRange := rate >= 0 && rate <= 1; err != nil || !inRange {
		return 0, fault.New(fault.Usage, "--min-pass %.40s is not a rate", text).Hint("write it as 90%% or 0.9")
	}
	return rate, nil
}

func (c *evalCmd) prepare(host *spore.Host) (e eval.Eval, err error) {
	e = eval.Eval{Name: "eval", Source: c.Input, Fresh: c.Fresh, Repeat: c.Repeat, Width: c.Width}
	if c.Repeat < 1 || c.Width < 0 || c.Width > cell.MaxWidth {
		return e, fault.New(fault.Usage, "--repeat is at least 1, and --width is from 1 to %d", cell.MaxWidth)
	}
	if e.CommandTimeout, err = units.ParseDuration(c.CheckTimeout); err != nil || e.CommandTimeout <= 0 {
		return e, fault.New(fault.Usage, "--check-timeout is a time above zero, such as 90s")
	}
	if c.Cost != "" {
		if e.Cost, err = money.Parse(c.Cost); err != nil || e.Cost <= 0 {
			return e, fault.New(fault.Usage, "--cost is an amount above zero, such as 5")
		}
	}
	if err = c.checkOut(); err != nil {
		return e, err
	}
	if c.Checks != "" {
		if _, err := os.ReadDir(c.Checks); err != nil {
			return e, textfile.OpenError(c.Checks, err)
		}
		e.Checks = os.DirFS(c.Checks)
	}
	// The results file is secret too: it says why a row failed, which reveals the check.
	e.Secret = slices.DeleteFunc([]string{c.Input, c.Checks, c.Out}, func(path string) bool { return path == "" || path == "-" || strings.HasPrefix(path, "/dev/") })
	set, err := eval.ReadSet(c.Input, eval.Columns{ID: c.ID, Shown: c.Columns, Expected: c.Expected})
	if err != nil {
		return e, err
	}
	if e.Rows, err = set.Select(c.Rows); err != nil {
		return e, err
	}
	lineup := eval.Lineup{Definitions: c.Definition, Models: c.Model, Agents: c.Agent, Effort: c.Effort, Temperature: c.Temperature}
	if e.Candidates, err = lineup.Candidates(host.Config); err != nil {
		return e, err
	}
	if len(set.Unused) > 0 {
		cli.Notef("spore: these columns are neither given to the model nor checked: %s", plain.Line(strings.Join(set.Unused, ", "), 200))
	}
	var told sync.Map
	e.Omitted = func(refusal event.Refusal) {
		if _, again := told.LoadOrStore(refusal, true); !again {
			cli.Notef("spore: %s: %s", refusal.What, refusal.Why)
		}
	}
	e.Ended = evalProgress(len(e.Rows) * len(e.Candidates) * c.Repeat)
	return e, nil
}

func (c *evalCmd) checkOut() error {
	out := batch.Output{Path: c.Out}
	if ending := strings.ToLower(filepath.Ext(c.Out)); ending == ".csv" || ending == ".tsv" || c.Out == "-" {
		return fault.New(fault.Usage, "--out names a file for lines of JSON").Hint("for example, write --out results.jsonl")
	}
	if slices.ContainsFunc(append([]string{c.Input}, c.Definition...), func(path string) bool { return sameFile(path, c.Out) }) {
		return batch.OverwritesInput(out)
	}
	return out.Check()
}

// evalProgress returns a callback that prints at most one result a second, so that a fast eval does not flood a log.
func evalProgress(total int) func(eval.Result) {
	count, last := 0, time.Now()
	return func(r eval.Result) {
		if count++; !r.Left() && time.Since(last) > time.Second {
			last = time.Now()
			cli.Notef("spore: %d/%d %s: %s: %s", count, total, r.Candidate, plain.Line(r.ID, 80), r.Verdict)
		}
	}
}

func (c *evalCmd) write(results [][]eval.Result) error {
	if c.Out == "" {
		return nil
	}
	return batch.Output{Path: c.Out}.Write(func(yield func([]byte, error) bool) {
		for _, result := range slices.Concat(results...) {
			if line, err := json.Marshal(result); !yield(append(line, '\n'), err) {
				return
			}
		}
	})
}

func evalStatus(scores []eval.Score, least float64) (status error) {
	ungraded := 0
	for _, s := range scores {
		if ungraded += s.Ungraded; s.Ungraded == 0 && s.Rate < least {
			cli.Notef("spore: %s passed %.6g%%, and --min-pass is %.6g%%", s.Candidate, 100*s.Rate, 100*least)
			status = cli.Failed
		}
	}
	if ungraded > 0 {
		cli.Notef("spore: %d could not be graded; the same command runs those again", ungraded)
		return cmp.Or(status, error(evalIncomplete))
	}
	return status
}

func printScores(results [][]eval.Result, scores []eval.Score, asJSON bool) error {
	if asJSON {
		return cli.JSON(scores)
	}
	if err := printFailures(results); err != nil {
		return err
	}
	table := render.Table{Header: []string{"CANDIDATE", ">PASSED", ">RATE", ">95% RANGE", ">ROUNDS", ">TOKENS IN", ">OUT", ">COST"}, Colour: cli.Colour(os.Stdout)}
	var notes []string
	earlier := 0
	for _, s := range scores {
		rate, between := "-", "-"
		if s.Passed+s.Failed > 0 {
			// The rate is rounded down, so that 100% means all.
			rate, between = fmt.Sprintf("%.0f%%", math.Floor(100*s.Rate+1e-6)), fmt.Sprintf("%.0f-%.0f%%", 100*s.Low, 100*s.High)
		}
		table.Add(s.Candidate, fmt.Sprintf("%d/%d", s.Passed, s.Passed+s.Failed), rate, between, strconv.Itoa(s.Rounds),
			short.Count(s.InputTokens), short.Count(s.OutputTokens), short.Money(s.Cost))
		if s.Ungraded > 0 {
			notes = append(notes, fmt.Sprintf("%s has no verdict for %s, which its pass rate leaves out.", s.Candidate, short.Plural(s.Ungraded, "run")))
		}
		if earlier += s.Earlier; s.Versus != nil && s.Versus.Better+s.Versus.Worse > 0 {
			meaning := "That could be chance"
			if s.Versus.P < 0.05 {
				meaning = "That is unlikely to be chance"
			}
			notes = append(notes, fmt.Sprintf("%s did better than %s on %s, and worse on %d. %s (p = %.2g).",
				s.Candidate, scores[0].Candidate, short.Plural(s.Versus.Better, "row"), s.Versus.Worse, meaning, s.Versus.P))
		}
	}
	if earlier > 0 {
		notes = append(notes, fmt.Sprintf("%s came from an earlier run. --fresh runs every row again.", short.Plural(earlier, "verdict")))
	}
	if err := table.Print(os.Stdout); err != nil || len(notes) == 0 {
		return err
	}
	_, err := fmt.Fprintf(cli.Stdout, "\n%s\n", plain.Text(strings.Join(notes, "\n")))
	return err
}

// printFailures prints the first few failures of each candidate. Rows that ran out of money are left out, because that is
// reported once at the end.
func printFailures(results [][]eval.Result) error {
	table := render.Table{Header: []string{"CANDIDATE", "ROW", "VERDICT", "WHY"}, Colour: cli.Colour(os.Stdout)}
	all, more := 0, 0
	for _, own := range results {
		failed := slices.DeleteFunc(slices.Clone(own), func(r eval.Result) bool { return r.Verdict == eval.Pass || r.Left() || r.Unpaid() })
		all, more = all+len(failed), more+max(0, len(failed)-maxFailuresShown)
		for _, r := range failed[:min(len(failed), maxFailuresShown)] {
			table.Add(r.Candidate, plain.Line(r.ID, 40), string(r.Verdict), plain.Line(r.Why, 200))
		}
	}
	if all == 0 {
		return nil
	}
	if err := table.Print(os.Stdout); err != nil {
		return err
	}
	if more > 0 {
		fmt.Fprintf(cli.Stdout, "and %d more, which --out would list\n", more)
	}
	_, err := fmt.Fprintln(cli.Stdout)
	return err
}
