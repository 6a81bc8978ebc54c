// Package program is the code of spore-conform. It is a package so that several programs can share one installed file.
package program

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/base/version"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/conform"
	"github.com/spore/spore/pkg/operate/eval"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/runner/front"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
	"github.com/spore/spore/pkg/ui/render"
)

const description = `Test whether a model works well with spore's tools.

  spore conform --model lab/m1
  spore conform --model lab/m1 boundaries ask`

type flags struct {
	Tasks       []string         `arg:"" optional:"" help:"Run only these tasks or groups."`
	Model       string           `short:"m" placeholder:"PROVIDER/ID" help:"The model, in place of the default one."`
	Effort      string           `placeholder:"LEVEL" help:"How hard the model reasons, from none to max."`
	Temperature string           `placeholder:"N" help:"The model's sampling temperature, from 0 to 2."`
	Rounds      int              `default:"10" help:"The soft limit on each turn's rounds."`
	Cost        string           `default:"0.20" placeholder:"DOLLARS" help:"The soft limit on each turn's cost. The default is 0.20."`
	Wall        string           `default:"4m" help:"The soft limit on each turn's time."`
	List        bool             `help:"List the tasks without running them."`
	JSON        bool             `name:"json" help:"Print a JSON line for each task, and one for the score."`
	Version     kong.VersionFlag `help:"Print the version."`
}

type result struct {
	Task    string       `json:"task"`
	Group   string       `json:"group"`
	Verdict eval.Verdict `json:"verdict"`
	Why     string       `json:"why,omitempty"`
	Rounds  int          `json:"rounds"`
	Cost    money.Micros `json:"costMicros"`
	Spore   string       `json:"spore"`
}

type score struct {
	Tasks    int          `json:"tasks"`
	Passed   int          `json:"passed"`
	Ungraded int          `json:"ungraded"`
	Rounds   int          `json:"rounds"`
	Cost     money.Micros `json:"costMicros"`
}

// ctrlC receives a SIGINT that came while tasks ran.
var ctrlC = make(chan os.Signal, 1)

// Main runs spore-conform, and ends the process.
func Main() {
	var f flags
	_, err := cli.Parse("spore conform", description, &f, os.Args[1:], kong.Vars{"version": version.String()})
	if err == nil {
		err = f.run()
	}
	if len(ctrlC) > 0 { // a shell leaves its loop only if the command dies of the signal
		cli.Report("spore conform", err, f.JSON)
		front.DieOf(syscall.SIGINT)
	}
	cli.Exit("spore conform", err, f.JSON)
}

// definition returns an eval's usual definition, with the soft limits from the flags. The hard limits are 50% higher.
func (f *flags) definition() (text []byte, err error) {
	cost, err := money.Parse(f.Cost)
	if err != nil {
		return nil, fault.From(err, fault.Usage)
	}
	wall, err := units.ParseDuration(f.Wall)
	if err != nil {
		return nil, fault.From(err, fault.Usage)
	} else if f.Rounds <= 0 || cost <= 0 || wall <= 0 {
		return nil, fault.New(fault.Usage, "--rounds, --cost and --wall must be above zero")
	}
	text = []byte(eval.Usual)
	for key, limits := range map[string][]string{
		"rounds": {strconv.Itoa(f.Rounds), strconv.Itoa(f.Rounds + (f.Rounds+1)/2)},
		"cost":   {fmt.Sprintf("%.6f", cost.USD()), fmt.Sprintf("%.6f", cost.USD()*1.5)},
		"wall":   {units.FormatDuration(wall), units.FormatDuration(wall * 3 / 2)},
	} {
		if text, err = frontmatter.SetList("the definition", text, key, limits); err != nil {
			return nil, err
		}
	}
	return text, nil
}

func (f *flags) run() error {
	set, err := conform.Set()
	if err != nil {
		return err
	}
	// A random source keeps this run from resuming an earlier one.
	e := eval.Eval{Name: "conform", Source: "conform-" + rand.Text(), Checks: conform.Checks(), Width: 1}
	if e.Rows, err = set.Select(f.Tasks); err != nil {
		return err
	} else if f.List {
		return f.list(e.Rows)
	}
	lineup := eval.Lineup{Models: []string{f.Model}, Effort: f.Effort, Temperature: f.Temperature}
	if lineup.Default, err = f.definition(); err != nil {
		return err
	}
	host, err := spore.Open()
	if err != nil {
		return err
	}
	usual, _ := scaffold.DefaultModel(host.Config) // Candidates reports a missing model
	model := cmp.Or(f.Model, usual)
	if price, err := host.Config.Price(model); err == nil && price.Unpriced {
		cli.Notef("spore conform: %s has no price, so --cost counts it at the highest known price; %s", model, host.Config.PriceAdvice(model))
	}
	if e.Candidates, err = lineup.Candidates(host.Config); err != nil {
		return err
	}
	signal.Notify(ctrlC, os.Interrupt)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return f.evaluate(ctx, host, e)
}

func (f *flags) evaluate(ctx context.Context, host *spore.Host, e eval.Eval) error {
	var results []result
	var unwritten error
	e.Omitted = func(event.Refusal) {} // some tasks are about being refused
	e.Ended = func(r eval.Result) {
		if r.Left() || r.Verdict == eval.Ungraded && ctx.Err() != nil {
			return
		}
		results = append(results, result{r.ID, r.Group, r.Verdict, r.Why, r.Rounds, r.Cost, r.Spore})
		if !f.JSON {
			cli.Notef("%d/%d %s: %s", len(results), len(e.Rows), r.ID, r.Verdict)
		} else {
			unwritten = cmp.Or(unwritten, cli.JSON(results[len(results)-1]))
		}
	}
	_, err := e.Run(ctx, host)
	if ctx.Err() != nil {
		err = cli.WithStatus(fault.New(fault.Cancelled, "interrupted after %d of %d tasks", len(results), len(e.Rows)), cli.Failed)
	} else if err != nil && slices.ContainsFunc(results, func(r result) bool { return r.Verdict != eval.Ungraded }) {
		err = cli.WithStatus(err, cli.Failed)
	}
	if len(results) == 0 {
		return err
	}
	return cmp.Or(err, unwritten, f.report(results))
}

func (f *flags) list(rows []eval.Row) error {
	table := render.Table{Header: []string{"GROUP", "TASK", "THE MODEL"}, Colour: cli.Colour(os.Stdout)}
	var tasks []map[string]string
	for _, row := range rows {
		table.Add(row.Group, row.ID, row.About)
		tasks = append(tasks, map[string]string{"name": row.ID, "group": row.Group, "about": row.About})
	}
	if f.JSON {
		return cli.JSON(tasks)
	}
	return table.Print(os.Stdout)
}

func (f *flags) report(results []result) (err error) {
	total := score{Tasks: len(results)}
	table := render.Table{Header: []string{"GROUP", "TASK", "VERDICT", ">ROUNDS", ">COST", "WHY"}, Colour: cli.Colour(os.Stdout)}
	for _, r := range results {
		total.Rounds, total.Cost = total.Rounds+r.Rounds, total.Cost+r.Cost
		switch r.Verdict {
		case eval.Pass:
			total.Passed++
		case eval.Ungraded:
			total.Ungraded++
		case eval.Fail:
		}
		table.Add(r.Group, r.Task, string(r.Verdict), strconv.Itoa(r.Rounds), short.Money(r.Cost), r.Why)
	}
	ungraded := ""
	if total.Ungraded > 0 {
		ungraded = fmt.Sprintf("; %d could not be graded", total.Ungraded)
	}
	if f.JSON {
		err = cli.JSON(total)
	} else if err = table.Print(os.Stdout); err == nil {
		_, err = fmt.Printf("\n%d of %d passed, in %d rounds, for %s%s. spore ls --runs lists their records.\n",
			total.Passed, total.Tasks, total.Rounds, short.Money(total.Cost), ungraded)
	}
	if err == nil && total.Passed < total.Tasks {
		return cli.Failed
	}
	return err
}
