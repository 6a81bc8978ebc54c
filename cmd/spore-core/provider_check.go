package main

import (
	"context"
	"os"
	"os/signal"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/operate/providertest"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

type providerTest struct {
	Model string `arg:"" optional:"" help:"PROVIDER/ID, or a provider for its usual model. The default is the default model."`
}

func (v *providerTest) Run(flags *globals, host *spore.Host) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	report, err := providertest.Run(ctx, host, v.Model)
	if err != nil {
		return err
	}
	if flags.JSON {
		err = cli.JSON(report)
	} else {
		for _, check := range report.Checks {
			verdict := "ok"
			if !check.OK {
				verdict = map[bool]string{true: "FAILED", false: "warning"}[check.Needed]
			}
			printLine("%-8s%-13s%s", verdict, check.Name, plain.Line(check.Detail, 1000))
		}
		printLine("%s cost %s; the record is %s", report.Model, report.Cost, report.Spore)
	}
	if err == nil && !report.Passed() {
		return cli.Failed
	}
	return err
}
