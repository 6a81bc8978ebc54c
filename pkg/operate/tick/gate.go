package tick

import (
	"cmp"
	"context"
	"time"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/operate/clock"
	"github.com/spore/spore/pkg/operate/schedule"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner"
	"github.com/spore/spore/pkg/sandbox"
)

const (
	maxGateWall = 30 * time.Second
	// badSyntax is a shell's exit status for a line that it cannot parse. Many commands use it too.
	badSyntax = 2
)

// gate runs a schedule's if line. A status of 126 or more comes from the shell, and means that the command never decided.
func (c *firer) gate(ctx context.Context, f schedule.File, due time.Time) (record.FiringOutcome, string) {
	fired := time.Unix(0, 0)
	if err := c.Record.Read(func(tx record.Tx) { fired = cmp.Or(tx.LastFired(f.Name, c.Now), fired) }); err != nil {
		return record.GateFailed, err.Error()
	}
	def, err := definition.Load(c.Workspace.Path(workspace.Definition))
	if err != nil {
		return record.GateFailed, err.Error()
	}
	wall := min(maxGateWall, def.Limits.Wall.Hard)
	said := &runner.Capture{Limit: 1024}
	exit, err := runner.RunCommand(ctx, c.Record, c.host.Config, runner.Command{
		Kind: "gate", Name: f.Name, Argv: sandbox.Shell(f.If), Wall: wall, Stderr: said,
		Env: []string{"SPORE_DUE=" + due.Format(time.RFC3339), "SPORE_LAST_FIRED=" + fired.UTC().Format(time.RFC3339)},
	})
	detail := clock.GateDetail(exit.Code, said.Kept)
	switch {
	case err != nil:
		return record.GateFailed, err.Error()
	case exit.Limit == sandbox.TimeLimit:
		return record.GateFailed, "it took more than " + short.Duration(wall)
	case exit.Limit != "":
		return record.GateFailed, "it was stopped at the limit on " + string(exit.Limit)
	case exit.Code >= 126, exit.Code == badSyntax && c.unparsable(ctx, f):
		return record.GateFailed, detail
	case exit.Code != 0:
		return record.Gated, detail
	}
	return record.Fired, ""
}

// unparsable reports whether the shell cannot parse a gate. The check is confined, because an agent may have written the
// line.
func (c *firer) unparsable(ctx context.Context, f schedule.File) bool {
	exit, err := runner.RunCommand(ctx, c.Record, c.host.Config, runner.Command{Kind: "gate", Name: f.Name, Argv: clock.ParseOnly(f.If), Wall: maxGateWall})
	return err == nil && exit.Code == badSyntax
}
