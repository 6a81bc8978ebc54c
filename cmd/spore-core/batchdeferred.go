package main

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/agent/spawner"
	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/batch/resume"
	"github.com/spore/spore/pkg/protocol/cell"
	"github.com/spore/spore/pkg/ui/cli"
)

// again returns the arguments with which a tick runs the same batch.
func (c *batchCmd) again(job batchJob) []string {
	args := []string{"--deferred", "--unchanged=" + job.survey.Sum, "--width=" + strconv.Itoa(job.width)}
	shard := ""
	if job.shard.Count > 0 {
		shard = fmt.Sprintf("%d/%d", job.shard.Index, job.shard.Count)
	}
	for _, flag := range [][2]string{
		{"precursor", c.Precursor}, {"input", c.Input}, {"id", c.ID}, {"out", c.Out}, {"cost", c.Cost}, {"budget", c.Budget},
		{"model", job.task.Def.Model}, {"effort", c.Effort}, {"temperature", c.Temperature}, {"shard", shard},
	} {
		if flag[1] != "" {
			args = append(args, "--"+flag[0]+"="+flag[1])
		}
	}
	for _, column := range c.Columns {
		args = append(args, "--columns="+strings.ReplaceAll(column, ",", `\,`))
	}
	return append(append(args, "--"), c.Files...)
}

// leaveWaiting ends a run whose requests are still waiting at a provider. err is any other failure.
func (j batchJob) leaveWaiting(note resume.Note, waiting int, err error) error {
	if j.options.Deferred && !j.ticked && err == nil {
		var dir string
		if dir, err = os.Getwd(); err == nil {
			err = note.Save(resume.Command{Dir: dir, Args: j.again}, j.stdin)
		}
	}
	how := "run the same command to collect them"
	if note.Exists() {
		how += ", or wait for a tick to do so"
	}
	cli.Notef("spore: the provider has %s, and may take a day; %s", short.Plural(waiting, "request"), how)
	if err != nil {
		return withBatchStatus(err)
	}
	return cli.Status(resume.Waiting)
}

// withBatchStatus gives an error of the whole batch the exit status that it would have for one item.
func withBatchStatus(err error) error {
	var result cell.Result
	result.Fail(cell.Failed, fault.From(err, fault.Internal))
	return cli.WithStatus(err, cmp.Or(spawner.Status(&result), cli.Failed))
}
