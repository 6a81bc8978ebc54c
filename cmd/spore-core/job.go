package main

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/operate/dispatch"
	"github.com/spore/spore/pkg/record/job"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
	"github.com/spore/spore/pkg/ui/render"
)

func init() {
	register("job", talking, "List or stop jobs: commands that keep running after their turn.", &jobVerb{})
	register(runner.JobVerb, hidden, "", &jobRunnerCmd{})
}

type jobVerb struct {
	Ls   jobLs   `cmd:"" default:"withargs" help:"List a spore's latest jobs, or every spore's running ones."`
	Stop jobStop `cmd:"" help:"Stop a job, or all of a spore's."`
}

type jobLs struct {
	Name string `arg:"" optional:"" help:"The spore."`
}

type listedJob struct {
	Spore string `json:"spore"`
	spore.Job
}

func (v *jobLs) Run(flags *globals, host *spore.Host) error {
	listed, err := v.list(host)
	switch {
	case err != nil:
		return err
	case flags.JSON:
		return cli.JSON(listed)
	case len(listed) == 0:
		cli.Notef("no jobs")
		return nil
	}
	table := newTable(append([]string{"SPORE"}, render.JobHeader()...)...)
	for _, j := range listed {
		table.Add(append([]string{j.Spore}, render.JobRow(j.Job)...)...)
	}
	return table.Print(os.Stdout)
}

func (v *jobLs) list(host *spore.Host) (listed []listedJob, err error) {
	spaces := make([]workspace.Workspace, 1)
	if v.Name == "" {
		spaces, err = workspace.ListAll(host.Config.Home)
	} else {
		spaces[0], err = host.Workspace(v.Name)
	}
	listed = []listedJob{}
	for _, ws := range spaces {
		if err != nil || v.Name == "" && !ws.RunsJobs() {
			continue
		}
		var jobs []spore.Job
		jobs, err = host.Jobs(ws.Name)
		for _, j := range jobs {
			if v.Name != "" || j.Status == job.Running {
				listed = append(listed, listedJob{ws.Name, j})
			}
		}
	}
	return listed, err
}

type jobStop struct {
	Name string `arg:"" help:"The spore."`
	Job  string `arg:"" optional:"" help:"The job. The default is all."`
}

func (v *jobStop) Run(flags *globals) error {
	return despiteBadConfig(func(host *spore.Host) error {
		stopped, err := host.StopJob(v.Name, v.Job)
		return acknowledge(flags, err, "stopped", stopped)
	})
}

func showJobs(page *sheet, details spore.Details) {
	if def := details.Definition; def != nil && def.Jobs.Count > 0 {
		page.field("jobs", fmt.Sprintf("%d at once, %s each, %d messages a day", def.Jobs.Count, units.FormatDuration(def.Jobs.Wall), def.Jobs.PerDay))
	}
	for _, j := range details.Jobs {
		page.field("job", fmt.Sprintf("%s, %s, began %s: %s", j.Name, j.Status, short.Ago(j.StartedAt), cmp.Or(j.Progress, "no progress file")))
	}
}

type jobRunnerCmd struct {
	Workspace runnerCmd `embed:""`
	JobNo     int64     `arg:""`
}

func (c *jobRunnerCmd) Run() error {
	ws := workspace.Workspace(c.Workspace)
	return runner.JobMain(ws, c.JobNo, func(ctx context.Context) error {
		host, err := spore.Open()
		if err == nil {
			host.Config.Home = ws.Home
			_, err = dispatch.Release(ctx, host, ws.Name)
		}
		return err
	})
}
