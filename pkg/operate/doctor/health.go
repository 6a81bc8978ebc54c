package doctor

import (
	"runtime"

	"github.com/spore/spore/pkg/base/parallel"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/health"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/record"
)

// readWhole checks all of each record for damage. spore health reads only the parts that it needs.
func readWhole(subjects []*health.Subject) {
	parallel.Each(len(subjects), runtime.GOMAXPROCS(0), func(i int) {
		if s := subjects[i]; s.Damage == nil {
			if err := record.Check(s.Workspace); err != nil {
				s.Damage = lookup.RecordProblem(s.Workspace, err)
			}
		}
	})
}

// addHealth adds what spore health finds. It leaves out what doctor has already reported: the disk, the ledger, and models that
// are not ready. It also leaves out what clears up by itself.
func (d *Diagnosis) addHealth(cfg *config.Config, subjects []*health.Subject, notReady map[string]bool) {
	for _, f := range health.ExamineAll(cfg, subjects, health.Plans).Findings {
		check, verdict := "spore "+f.Spore, Warn
		if f.Spore == "" {
			check = "machine"
		}
		if f.Stops || !f.At.IsZero() && protocol.Fatal(f.Type) { // a turn failed on a refused key or an empty account
			verdict = Fail
		}
		toldOfDisk := f.Spore == "" && (f.Type == fault.DiskFull || f.Type == fault.DatabaseUnreadable)
		toldOfModel := f.Stops && notReady[f.Spore]
		if f.Level != health.Wait && !toldOfDisk && !toldOfModel {
			d.Flag(check, verdict, f.Error)
		}
	}
}
