package main

import (
	"context"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/operate/doctor"
	"github.com/spore/spore/pkg/operate/maintain"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() {
	register("doctor", machine, "Check that turns can run here, and say how to fix what is wrong.", &doctorVerb{})
}

type doctorVerb struct {
	MendLedger bool `help:"First set a damaged ledger aside, and count this month's spending again from the records."`
}

func (v *doctorVerb) Run(flags *globals) error {
	if v.MendLedger {
		if err := mendLedger(); err != nil {
			return err
		}
	}
	diagnosis := doctor.Run(context.Background())
	return reportDiagnosis(flags, diagnosis, diagnosis)
}

func mendLedger() error {
	settings, err := config.Load()
	if err != nil {
		return err
	}
	aside, err := maintain.MendLedger(settings)
	if err == nil && aside != "" {
		cli.Notef("the ledger was rebuilt from the records; the damaged one is in %s", aside)
	}
	return err
}

// reportDiagnosis prints the findings or, with --json, the value asJSON. It exits 1 if a check failed.
func reportDiagnosis(flags *globals, diagnosis doctor.Diagnosis, asJSON any) error {
	if flags.JSON {
		if err := cli.JSON(asJSON); err != nil {
			return err
		}
	} else {
		for _, finding := range diagnosis.Findings {
			printLine("%-4s  %s: %s", finding.Verdict, finding.Check, finding.Detail)
			if finding.Remedy != "" {
				printLine("      fix: %s", finding.Remedy)
			}
		}
	}
	if !diagnosis.OK {
		return cli.Failed
	}
	return nil
}
