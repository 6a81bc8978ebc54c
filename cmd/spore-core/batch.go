package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spore/spore/pkg/agent/spawner"
	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/batch"
	"github.com/spore/spore/pkg/operate/batch/input"
	"github.com/spore/spore/pkg/operate/batch/resume"
	"github.com/spore/spore/pkg/operate/spawn"
	"github.com/spore/spore/pkg/protocol/cell"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() { register("batch", talking, "Run a precursor over many files or rows.", &batchCmd{}) }

type batchCmd struct {
	Files       []string `arg:"" optional:"" help:"The files, one item each. With no files and no --input, their names are read from stdin."`
	Precursor   string   `required:"" placeholder:"FILE" help:"The precursor, which says what to do with each item."`
	Input       string   `placeholder:"FILE" help:"One item for each row of a CSV or JSONL file. - is stdin."`
	ID          string   `name:"id" placeholder:"COLUMN" help:"The column that names a row. The default is id, or else the row's number."`
	Columns     []string `placeholder:"A,B" help:"Give the model only these columns."`
	Out         string   `placeholder:"FILE" help:"Write the results there, as .jsonl, .csv or .tsv. The default is stdout."`
	Cost        string   `placeholder:"DOLLARS" help:"The most that the batch may cost, over all its runs."`
	Budget      string   `placeholder:"NAME" help:"Share the --cost limit with every batch and spawn that gives this name."`
	Model       string   `placeholder:"PROVIDER/ID" help:"The model, in place of the default one."`
	Effort      string   `placeholder:"LEVEL" help:"How hard the model reasons, from none to max."`
	Temperature string   `placeholder:"N" help:"The model's sampling temperature, from 0 to 2."`
	Width       int      `placeholder:"N" help:"How many items run at once."`
	Shard       string   `placeholder:"I/N" help:"Run one of N parts. With auto or auto/N, Slurm or Kubernetes says which part."`
	Deferred    bool     `help:"Use the provider's batch API: it costs half, and can take a day. Run the command again to collect the results."`
	// Unchanged is the hash of the items when the batch was first run. A tick passes it, so that it never pays for new
	// items.
	Unchanged string `hidden:""`
	DryRun    bool   `help:"Estimate the cost and the time, and call no model."`
}

func (*batchCmd) Help() string {
	return `  spore batch --precursor extract.cmk --out results.jsonl --cost 20 docs/*.pdf
  spore batch --precursor classify.cmk --out results.csv --input tickets.csv`
}

// batchJob is a batch that has been checked.
type batchJob struct {
	task    *spawn.Task
	source  input.Source
	out     batch.Output
	shard   batch.Shard
	survey  batch.Survey
	options batch.Options
	width   int
	// again and stdin are what a tick needs to run the batch again. ticked is set if a tick started this run.
	again  []string
	stdin  io.Reader
	ticked bool
}

func (c *batchCmd) Run(flags *globals, host *spore.Host) error {
	job, err := c.prepare(host)
	if err != nil {
		return err
	}
	if c.DryRun {
		if err := job.out.CheckName(); err != nil {
			return err
		}
		return job.estimate(host, flags.JSON)
	}
	ctx := flags.session.catch(interruptions(true))
	if err = job.run(ctx, host, flags.session.release); ctx.Err() != nil {
		return errInterrupted
	}
	return err
}

func (c *batchCmd) prepare(host *spore.Host) (job batchJob, err error) {
	if job.task, err = spawn.Load(host.Config, spawn.Options{Precursor: c.Precursor, Model: c.Model, Effort: c.Effort, Temperature: c.Temperature}); err != nil {
		return job, err
	} else if job.task.UnusedAlias != nil {
		return job, job.task.UnusedAlias
	}
	if c.Out != "-" && c.Out != os.Stdout.Name() {
		job.out.Path = c.Out
	}
	job.out.Schema, job.width = job.task.Schema, cmp.Or(c.Width, batch.DefaultWidth(host.Config, job.task))
	if c.Width < 0 || c.Width > cell.MaxWidth {
		return job, fault.New(fault.Usage, "--width is from 1 to %d", cell.MaxWidth)
	}
	if job.shard, err = batch.ParseShard(c.Shard, os.Getenv); err != nil {
		return job, err
	} else if c.Shard != "" && job.out.Path == "" {
		return job, fault.New(fault.Usage, "--shard needs --out").Hint("name a file in a directory that all the shards share")
	}
	if job.options.Deferred = c.Deferred; c.Deferred && job.out.Path == "" && !c.DryRun {
		return job, fault.New(fault.Usage, "--deferred needs --out").Hint("name the file that a later run writes")
	}
	if c.Budget != "" || c.Cost != "" {
		if job.options.Budget, err = parseBudget(cmp.Or(c.Budget, "own"), c.Cost); err != nil {
			return job, err
		}
	}
	if job.source, err = c.source(&job.out, &job.stdin); err != nil {
		return job, err
	}
	if job.survey, err = batch.Inspect(context.Background(), job.task, job.source, job.shard, job.out); err != nil {
		return job, err
	}
	if job.again, job.ticked = c.again(job), c.Unchanged != ""; job.ticked && c.Unchanged != job.survey.Sum {
		return job, fault.New(fault.EditConflict, "the items or the precursor of %s have changed", c.Out).Hint("run spore batch --deferred again yourself")
	}
	if job.options.Name, err = c.recordName(job); err != nil {
		return job, err
	}
	if c.Budget == "" && c.Cost != "" {
		// Each shard gets its own part of the cost, so that the limit applies even if the machines share no ledger.
		own := &job.options.Budget
		own.Name, own.Cost = job.options.Name+"-"+job.survey.Sum[:6], max(1, money.Micros(float64(own.Cost)*float64(job.survey.Own)/float64(job.survey.All)))
	}
	job.options.Total = job.survey.Own
	job.options.Text = c.describe(job)
	job.options.Omitted = func(refusal event.Refusal) { cli.Notef("spore: %s: %s", refusal.What, refusal.Why) }
	return job, nil
}

// describe returns the batch's text in the record. It says enough to find the command again.
func (c *batchCmd) describe(job batchJob) string {
	text := fmt.Sprintf("%s over %s of %s, to %s", c.Precursor, short.Plural(job.survey.Own, "item"), cmp.Or(c.Input, "files"), cmp.Or(job.out.Path, "stdout"))
	if job.shard.Count > 0 {
		text += fmt.Sprintf(", as shard %d/%d", job.shard.Index, job.shard.Count)
	}
	if dir, err := os.Getwd(); err == nil {
		text += ", in " + dir
	}
	return text
}

func parseBudget(name, dollars string) (workspace.Budget, error) {
	cost, err := money.Parse(dollars)
	if err != nil || cost == 0 || name == "" {
		return workspace.Budget{}, fault.New(fault.Usage, "a budget needs a name and a cost above zero").Hint("for example, write --budget pdfs --cost 5")
	}
	return workspace.Budget{Name: name, Cost: cost}, nil
}

// source returns the batch's items, and leaves their file open until the process ends. If the file is stdin, it sets stdin
// to a second reader of it. It also sets out.Semicolons to match a CSV input.
func (c *batchCmd) source(out *batch.Output, stdin *io.Reader) (input.Source, error) {
	switch {
	case sameFile(out.Path, c.Precursor):
		return nil, batch.OverwritesInput(*out)
	case c.Input != "" && len(c.Files) > 0:
		return nil, fault.New(fault.Usage, "the items are either files or the rows of --input")
	case c.Input == "" && (c.ID != "" || len(c.Columns) > 0):
		return nil, fault.New(fault.Usage, "--id and --columns need --input")
	case len(c.Files) > 0:
		return input.Files(c.Files), nil
	case cmp.Or(c.Input, "-") == "-" && cli.IsTerminal(os.Stdin):
		return input.Files(nil), nil
	}
	file, err := input.Open(cmp.Or(c.Input, "-"))
	if err == nil && cmp.Or(c.Input, "-") == "-" {
		*stdin = file.Bytes()
	}
	switch {
	case err != nil:
		return nil, err
	case file.Is(out.Path):
		return nil, batch.OverwritesInput(*out)
	case c.Input == "":
		return file.List(), nil
	}
	out.Semicolons = file.HasSemicolons()
	return file.Rows(input.Columns{ID: c.ID, Shown: c.Columns}), nil
}

func sameFile(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

// recordName derives the record's name from the output path without its extension. So the same answers can be written as CSV
// and as JSONL.
func (c *batchCmd) recordName(job batchJob) (string, error) {
	path, err := filepath.Abs(cmp.Or(job.out.Path, c.Precursor))
	if dir, unresolved := filepath.EvalSymlinks(filepath.Dir(path)); unresolved == nil {
		path = filepath.Join(dir, filepath.Base(path))
	}
	return batch.Name(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), strings.TrimSuffix(path, filepath.Ext(path)), job.shard.String()), err
}

func (j batchJob) estimate(host *spore.Host, asJSON bool) error {
	unfit := 0
	e, err := batch.Forecast(context.Background(), host.Config, j.task, j.options, j.shard.Filter(j.source), j.width, func(item input.Item, err error) {
		if unfit++; unfit <= maxFailuresShown {
			cli.Notef("spore: %s would fail: %v", item.ID, err)
		}
	})
	if err != nil {
		return err
	} else if asJSON {
		return cli.JSON(e)
	}
	basis := "assumed"
	if e.Measured {
		basis = "as measured so far"
	}
	text := fmt.Sprintf("%s to run on %s, %d done already, %d that would fail\nabout %s tokens in, and %d out for each (%s)\nabout %s, and at most %s\nabout %s, %d at a time\n",
		short.Plural(e.Items, "item"), e.Model, e.Done, e.Unfit, short.Count(e.InputTokens), e.ReplyTokens, basis,
		short.Dollars(e.Cost), short.Dollars(e.MostCost), short.Duration(time.Duration(e.Seconds*float64(time.Second))), j.width)
	if j.options.Deferred {
		text = text[:strings.LastIndex(text, "about ")] + "up to a day\n"
	}
	if limit := j.options.Budget.Cost.USD(); limit > 0 && e.Cost > limit {
		text += "that is more than --cost allows, so it would probably stop early\n"
	}
	if len(j.task.Def.Tools) > 0 {
		text += "that counts one round for each item, and items with tools take several\n"
	}
	if !e.LimitKnown && !j.options.Deferred {
		text += "the provider's rate limit is not known yet, and may make it slower\n"
	}
	if e.Unpriced {
		text += "the model has no price, so it counts at the highest known price\n"
	}
	_, err = fmt.Fprint(cli.Stdout, text)
	return err
}

// run runs the batch. It calls ran after the last item has ended, and before it writes the output.
func (j batchJob) run(ctx context.Context, host *spore.Host, ran func()) error {
	if err := j.out.Check(); err != nil {
		return err
	}
	b, err := batch.Open(ctx, host, j.task, j.options)
	if j.ticked && fault.Is(err, fault.StillRunning) {
		return cli.Status(resume.Waiting)
	} else if err != nil {
		return err
	}
	note := resume.Note{Home: host.Config.Home, Name: b.Workspace.Name}
	if j.ticked && !note.Exists() { // another run has just finished it
		return b.Close(spawner.Tally{})
	}
	if err := b.Collect(); err != nil {
		return withBatchStatus(cmp.Or(err, b.Close(spawner.Tally{Status: cli.Failed})))
	}
	if j.shard.Count > 0 {
		j.shard.Withdraw(j.out)
	}
	results, err := batch.NewResults(b.Workspace.Dir)
	if err != nil {
		return cmp.Or(err, b.Close(spawner.Tally{Status: cli.Failed}))
	}
	defer results.Close()
	progress := startProgress(b.Workspace.Name, j.task.Like.DefinitionName, j.survey.Own)
	tally, err := b.Each(j.shard.Filter(j.source), j.survey.Own, j.width, progress.withProgress(func(at int, item input.Item, result *cell.Result) {
		results.Put(at, batch.NewLine(item.ID, result, j.task.Schema != ""))
	}))
	waiting, unsent := b.Submit()
	if b.Context().Err() != nil && waiting > 0 {
		unsent = cmp.Or(unsent, error(fault.New(fault.Cancelled, "the batch was stopped")))
	} else if waiting == 0 {
		note.Remove()
	}
	err = cmp.Or(err, b.Close(tally))
	progress.finish(tally, waiting > 0)
	if ran(); waiting > 0 {
		return j.leaveWaiting(note, waiting, cmp.Or(err, unsent))
	} else if err == nil {
		err = j.write(results.InOrder(), tally)
	}
	if err != nil { // the exit status must not mean a refusal, since items have run
		return cli.WithStatus(err, max(tally.Status, cli.Failed))
	} else if unsent != nil {
		return withBatchStatus(unsent)
	}
	return tally.Status
}

func (j batchJob) write(lines batch.Lines, tally spawner.Tally) error {
	// An invalid key must not turn a file of results into a file of errors.
	if _, err := os.Stat(j.out.Path); err == nil && tally.Stopped != nil && tally.Answered+tally.Skipped == 0 {
		cli.Notef("spore: %s is left as it was, since no item has an answer", j.out.Path)
		return nil
	}
	if j.shard.Count == 0 {
		return j.out.Write(lines)
	}
	missing, err := j.shard.Hand(j.out, j.survey, j.source, lines)
	if len(missing) > 0 {
		cli.Notef("spore: %s is not written yet: it waits for %s, such as %d/%d", j.out.Path, short.Plural(len(missing), "more shard"), missing[0], j.shard.Count)
	} else if err == nil {
		cli.Notef("spore: merged %s into %s", short.Plural(j.shard.Count, "shard"), j.out.Path)
	}
	return err
}
