// Command spore-conform tests whether a model can drive this runtime.
package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/base/version"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/conform"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/runner/front"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
	"github.com/spore/spore/pkg/ui/render"
)

const description = `Test whether a model can drive this runtime.

  spore conform --model lab/m1
  spore conform --model lab/m1 boundaries ask`

type flags struct {
	Tasks       []string         `arg:"" optional:"" help:"Only these tasks or groups."`
	Model       string           `short:"m" placeholder:"PROVIDER/ID" help:"The model, in place of the default one."`
	Effort      string           `placeholder:"LEVEL" help:"How hard the model reasons, from none to max."`
	Temperature string           `placeholder:"N" help:"How freely the model samples, from 0 to 2."`
	Rounds      int              `default:"10" help:"The soft limit on each turn's rounds."`
	Cost        string           `default:"0.20" placeholder:"DOLLARS" help:"The soft limit on each turn's cost; 0.20 unless given."`
	Wall        string           `default:"4m" help:"The soft limit on each turn's time."`
	List        bool             `help:"List the tasks, and run none."`
	JSON        bool             `name:"json" help:"Print a JSON line for each task, and one for the score."`
	Version     kong.VersionFlag `help:"Print the version."`
}

type score struct {
	Tasks    int          `json:"tasks"`
	Passed   int          `json:"passed"`
	Ungraded int          `json:"ungraded"`
	Rounds   int          `json:"rounds"`
	Cost     money.Micros `json:"costMicros"`
}

// ctrlC holds a SIGINT that came while tasks ran.
var ctrlC = make(chan os.Signal, 1)

func main() {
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

func (f *flags) options() (options conform.Options, err error) {
	options = conform.Options{Model: f.Model, Effort: f.Effort, Temperature: f.Temperature, Rounds: f.Rounds}
	if options.Cost, err = money.Parse(f.Cost); err == nil {
		options.Wall, err = units.ParseDuration(f.Wall)
	}
	if err == nil && (options.Rounds <= 0 || options.Cost <= 0 || options.Wall <= 0) {
		return options, fault.New(fault.Usage, "--rounds, --cost and --wall must be above zero")
	}
	if err != nil {
		return options, fault.From(err, fault.Usage)
	}
	return options, nil
}

func (f *flags) run() error {
	tasks, err := conform.Select(f.Tasks)
	if err != nil {
		return err
	}
	if f.List {
		return f.list(tasks)
	}
	options, err := f.options()
	if err != nil {
		return err
	}
	host, err := spore.Open()
	if err != nil {
		return err
	}
	usual, _ := scaffold.DefaultModel(host.Config) // the first task reports that there is none
	model := cmp.Or(f.Model, usual)
	if price, err := host.Config.Price(model); err == nil && price.Unpriced {
		cli.Notef("spore conform: %s is unpriced, so --cost counts it at the dearest known price; %s", model, host.Config.PriceAdvice(model))
	}
	signal.Notify(ctrlC, os.Interrupt)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var results []conform.Result
	for _, task := range tasks {
		var result conform.Result
		if result, err = task.Run(ctx, host, options); err != nil {
			break
		}
		results = append(results, result)
		if !f.JSON {
			cli.Notef("%d/%d %s: %s", len(results), len(tasks), task.Name, result.Verdict)
		} else if err := cli.JSON(result); err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		err = cli.WithStatus(fault.New(fault.Cancelled, "interrupted after %d of %d tasks", len(results), len(tasks)), cli.Failed)
	}
	if len(results) == 0 {
		return err
	}
	if outcome := f.report(results); err == nil {
		err = outcome
	}
	return err
}

func (f *flags) list(tasks []conform.Task) error {
	table := render.Table{Header: []string{"GROUP", "TASK", "THE MODEL"}, Colour: cli.Colour(os.Stdout)}
	for _, task := range tasks {
		table.Add(task.Group, task.Name, task.About)
	}
	if f.JSON {
		return cli.JSON(tasks)
	}
	return table.Print(os.Stdout)
}

func (f *flags) report(results []conform.Result) (err error) {
	total := score{Tasks: len(results)}
	table := render.Table{Header: []string{"GROUP", "TASK", "VERDICT", ">ROUNDS", ">COST", "WHY"}, Colour: cli.Colour(os.Stdout)}
	for _, result := range results {
		total.Rounds, total.Cost = total.Rounds+result.Rounds, total.Cost+result.Cost
		switch result.Verdict {
		case conform.Pass:
			total.Passed++
		case conform.Ungraded:
			total.Ungraded++
		case conform.Fail:
		}
		table.Add(result.Group, result.Task, string(result.Verdict), strconv.Itoa(result.Rounds), short.Money(result.Cost), result.Why)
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
