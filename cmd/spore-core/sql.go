package main

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/report"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/sqlarg"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() {
	register("sql", reading, "Query a spore's record, or list its views.", &sqlVerb{})
}

type sqlVerb struct {
	Name    string `arg:"" default:"." help:"The spore."`
	Query   string `arg:"" optional:"" help:"One SELECT, or - to read it from stdin."`
	Header  bool   `help:"In a pipe, begin with the names of the columns."`
	Timeout string `default:"30s" help:"The most CPU time that the query may take."`
}

func (*sqlVerb) Help() string {
	return `Rows are a table on a terminal, and tab-separated in a pipe.

  spore sql q3 'SELECT turnNo, stopReason, treeUsd FROM turns'`
}

func (v *sqlVerb) Run(flags *globals, host *spore.Host) (err error) {
	request := inspection.Query{Table: cli.IsTerminal(os.Stdout), Colour: cli.Colour(os.Stdout), Width: terminalWidth()}
	request.JSON, request.Header = flags.JSON, v.Header
	if request.Time, err = units.ParseDuration(v.Timeout); err != nil || request.Time == 0 {
		return fault.New(fault.Usage, "--timeout: %.80q is not a duration above zero, such as 30s or 5m", v.Timeout)
	}
	if request.SQL, err = sqlarg.Text(v.Query); err != nil {
		return err
	}
	if err = report.Query(context.Background(), host.Config, v.Name, request, os.Stdout); errors.Is(err, io.ErrClosedPipe) {
		return nil // the reader has all that it wants
	}
	return err
}
