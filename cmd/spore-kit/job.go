package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/door"
	"github.com/spore/spore/pkg/record/job"
	"github.com/spore/spore/pkg/ui/cli"
	"github.com/spore/spore/pkg/ui/render"
)

func init() {
	programs["job"] = program{"Run a command that outlives this turn. Its end arrives as a message.", &jobProgram{}}
}

type jobProgram struct {
	Start jobStart `cmd:"" help:"Start a job. It writes data/jobs/NAME/, which is its $$SPORE_JOB_DIR, and the directories in jobs.writes."`
	Ls    jobLs    `cmd:"" help:"List the running jobs, and the last that ended."`
	Stop  jobStop  `cmd:"" help:"Stop a job."`
	Say   jobSay   `cmd:"" help:"From within a job, send the agent a message."`
}

// callJobMethod calls one of the runner's job methods. It gives a clear error for a method that is not available here: a job
// may only say, and a turn may not.
func callJobMethod(method string, params, result any) error {
	if inJob := os.Getenv("SPORE_JOB_DIR") != ""; inJob != (method == job.MethodSay) {
		return fault.New(fault.Denied, "a job can use only the say command, and only a job can use it")
	}
	runner, err := door.Dial(nil)
	if err != nil {
		return err
	}
	defer runner.Close()
	return runner.Call(context.Background(), method, params, result)
}

type jobStart struct {
	Wall    string   `placeholder:"DURATION" help:"A time limit, below the one in the definition's jobs field."`
	Name    string   `arg:"" help:"The job's name."`
	Command []string `arg:"" help:"After --, a program with its arguments, or one line for the shell."`
}

func (v *jobStart) Run() (err error) {
	if line := strings.Join(v.Command, " "); !utf8.ValidString(line) {
		return textfile.NotText("the command", line, "the record").Hint("put it in a script")
	}
	asked := job.Request{Name: v.Name, Command: v.Command}
	if v.Wall != "" {
		if asked.Wall, err = units.ParseDuration(v.Wall); err != nil || asked.Wall == 0 {
			return fault.New(fault.Usage, "--wall %.40q is not a duration above zero", v.Wall).Hint("write it like 30m")
		}
	}
	var started job.Job
	if err := callJobMethod(job.MethodStart, asked, &started); err != nil {
		return err
	}
	_, err = fmt.Printf("started %s, for %s at most, writing data/%s/. Its end arrives as a message, so do not wait for it.\n",
		started.Name, units.FormatDuration(started.Wall()), started.Dir())
	return err
}

type jobLs struct {
	JSON bool `name:"json" help:"Print JSON."`
}

func (v *jobLs) Run() error {
	var jobs []job.Job
	if err := callJobMethod(job.MethodList, struct{}{}, &jobs); err != nil {
		return err
	}
	if v.JSON {
		return cli.JSON(append([]job.Job{}, jobs...))
	}
	table := render.Table{Header: render.JobHeader()}
	for _, j := range jobs {
		table.Add(render.JobRow(j)...)
	}
	return table.Print(os.Stdout)
}

type jobStop struct {
	Name string `arg:"" help:"The job's name."`
}

func (v *jobStop) Run() error { return callJobMethod(job.MethodStop, v.Name, nil) }

type jobSay struct {
	Words []string `arg:"" optional:"" help:"The message. The default is stdin."`
}

func (v *jobSay) Run() (err error) {
	var piped []byte
	if len(v.Words) == 0 {
		if piped, err = textfile.ReadAll("stdin", os.Stdin, job.MaxSayBytes); err != nil {
			return err
		}
	}
	return callJobMethod(job.MethodSay, cmp.Or(strings.Join(v.Words, " "), string(piped)), nil)
}
