package render

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/record/job"
)

// JobHeader names the columns of JobRow.
func JobHeader() []string {
	return []string{"JOB", "STATUS", ">EXIT", "STARTED", ">TOOK", "PROGRESS", "COMMAND"}
}

// JobRow is a job as a row of a table.
func JobRow(j job.Job) []string {
	exit, took := "", ""
	if j.Exit != nil {
		exit = strconv.Itoa(*j.Exit)
	}
	if j.Status != job.Interrupted { // when it was interrupted is not known
		took = short.Duration(cmp.Or(j.EndedAt, time.Now()).Sub(j.StartedAt))
	}
	progress := cmp.Or(j.Progress, j.Detail)
	if j.Progress != "" && j.Detail != "" {
		progress = j.Detail + "; " + j.Progress
	}
	return []string{j.Name, string(j.Status), exit, short.Ago(j.StartedAt), took, progress, plain.Line(strings.Join(j.Command, " "), 80)}
}
