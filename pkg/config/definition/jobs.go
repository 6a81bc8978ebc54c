package definition

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spore/spore/pkg/base/frontmatter"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/protocol/toolspec"
)

// DefaultJobsPerDay is what jobs.perDay is when it is not written.
const DefaultJobsPerDay = 100

// Jobs is a spore's right to start commands that outlive its turn.
type Jobs struct {
	// Count is how many jobs may run at once, and Wall is how long each may run.
	Count int           `json:"count"`
	Wall  time.Duration `json:"wall"`
	// PerDay limits the messages that jobs send in 24 hours, since each can start a turn that starts another job.
	PerDay int `json:"perDay"`
	// MaxWait is the longest that a router may delay a job's message. If it is zero, no router runs.
	MaxWait time.Duration `json:"maxWait,omitempty"`
	// Writes names the directories, among the spore's writes, that a job may change.
	Writes []string `json:"writes,omitempty"`
}

func (d *Definition) jobFields() []field {
	jobs := &d.Jobs
	return []field{
		{key: "jobs", example: "[2, 2h]", in: inSpore,
			set: frontmatter.Pair("a count and a duration", &jobs.Count, atLeast(1), &jobs.Wall, units.ParseDuration),
			check: func() error {
				switch {
				case jobs.Wall <= 0:
					return errors.New("the duration must be above zero")
				case !slices.Contains(d.Tools, toolspec.WsExec):
					return errors.New("only wsexec can start a job; add it to tools, or remove the line")
				case jobs.PerDay == 0:
					jobs.PerDay = DefaultJobsPerDay
				}
				return nil
			}},
		{key: "jobs.perDay", example: "100", in: inSpore, set: frontmatter.One(&jobs.PerDay, atLeast(1)), check: d.needsJobs},
		{key: "jobs.maxWait", example: "1h", in: inSpore, set: frontmatter.One(&jobs.MaxWait, units.ParseDuration), check: d.needsJobs},
		{key: "jobs.writes", example: "[here]", in: inSpore, set: frontmatter.Each(&jobs.Writes, frontmatter.Text), check: d.checkJobWrites},
	}
}

func (d *Definition) needsJobs() error {
	if d.Jobs.Count == 0 {
		return errors.New("it means nothing without jobs; add a line such as jobs: [2, 2h]")
	}
	return nil
}

func (d *Definition) checkJobWrites() error {
	for _, name := range d.Jobs.Writes {
		switch {
		case !slices.ContainsFunc(d.Writes, func(g Grant) bool { return g.Name == name }):
			return fmt.Errorf("%.80q is not the name of a grant in writes", name)
		case d.Changes == Ask || d.Changes == Reject:
			return fmt.Errorf("a job changes files after its turn has ended, so changes: %s cannot cover them; remove one of the lines", d.Changes)
		}
	}
	return d.needsJobs()
}
