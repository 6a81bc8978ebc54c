// Package health finds the problems that need a person, and says how to fix them.
//
//	report, err := health.Check(cfg, health.Plans)
//	for _, finding := range report.Findings { ... }
//
// It is the only source of problems for spore health, ls, show and doctor, and for the page and the metrics. A healthy
// workspace costs a few small reads, because its record is opened only if its summary shows a problem.
package health

import (
	"cmp"
	"runtime"
	"slices"
	"time"

	"github.com/spore/spore/pkg/base/parallel"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/workspace"
)

// Level says how much a finding matters.
type Level string

// The levels.
const (
	Problem Level = "problem" // it needs a person
	Wait    Level = "wait"    // it explains why a spore is silent, and clears up by itself
	Advice  Level = "advice"  // it blocks nothing
)

// Finding is one thing that a person should know: a stable Type, the cause, and the fix as its hint.
type Finding struct {
	// Spore is a spore, a conversation or a batch. It is empty for what concerns the whole machine.
	Spore string `json:"spore,omitempty"`
	Level Level  `json:"level"`
	*fault.Error
	// Commands are the parts of the hint that a person can run.
	Commands []string `json:"commands,omitempty"`
	// Stops means that no turn of the spore can start.
	Stops bool `json:"stops,omitempty"`
	// At is set for a past event, and not for a lasting state. Only a past event can be dismissed.
	At time.Time `json:"at,omitzero"`
}

// Depth says how much a check may read. Each depth includes those before it.
type Depth int

// The depths.
const (
	// Records reads the home, the ledger and the pause file, and starts no program. It suits a confined process.
	Records Depth = iota + 1
	// Settings also reads the hooks, the addresses and the bots.
	Settings
	// Plans also plans each spore's next turn, which finds a missing key or a missing lent directory.
	Plans
)

// Report is what a check found.
type Report struct {
	// OK means that no finding is a Problem.
	OK bool `json:"ok"`
	// Findings has the machine's findings first, and then each workspace's, in the order that the workspaces were given.
	Findings []Finding `json:"findings"`
}

// Problems returns the findings that need a person.
func (r Report) Problems() []Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.Level != Problem })
}

// Check examines the machine, with every spore, conversation and batch.
func Check(cfg *config.Config, depth Depth) (Report, error) {
	subjects, err := ReadAll(cfg.Home)
	if err != nil {
		return Report{}, err
	}
	return ExamineAll(cfg, subjects, depth), nil
}

// CheckSpore examines one workspace, with its conversations if it is a spore.
func CheckSpore(cfg *config.Config, ws workspace.Workspace, depth Depth) Report {
	nested, _ := ws.Nested() // reading the spore reports the same error
	return Examine(cfg, ReadEach(append([]workspace.Workspace{ws}, nested...)), depth)
}

// ReadAll reads every spore, conversation and batch, and the other one-offs that are running. A one-off that has ended
// already reported its outcome to whoever started it.
func ReadAll(home string) ([]*Subject, error) {
	spaces, err := workspace.ListAll(home)
	oneOffs, oneOffsErr := workspace.ListOneOffs(home)
	for _, ws := range oneOffs {
		if _, running := ws.Holder(); running || ws.IsBatch() {
			spaces = append(spaces, ws)
		}
	}
	if err = cmp.Or(err, oneOffsErr); err != nil {
		return nil, fault.From(err, fault.Usage)
	}
	return ReadEach(spaces), nil
}

// Examine checks some workspaces. It includes only those of the machine's findings that affect them.
func Examine(cfg *config.Config, subjects []*Subject, depth Depth) Report {
	return examine(openMachine(cfg, subjects, depth), subjects)
}

// ExamineAll is Examine, with the rest of the machine's findings.
func ExamineAll(cfg *config.Config, subjects []*Subject, depth Depth) Report {
	m := openMachine(cfg, subjects, depth)
	m.checkFiles()
	return examine(m, subjects)
}

func examine(m *machine, subjects []*Subject) Report {
	exams := make([]exam, len(subjects))
	parallel.Each(len(subjects), runtime.GOMAXPROCS(0), func(i int) {
		exams[i] = exam{machine: m, Subject: subjects[i]}
		exams[i].run()
	})
	all := m.findings
	for _, e := range exams {
		all = append(all, e.found...)
	}
	dismissed, told := readDismissed(m.cfg.Home), map[[2]string]bool{}
	report := Report{OK: true, Findings: []Finding{}}
	for _, f := range all {
		// Many spores may find the same problem with the machine, so report each only once.
		if key := [2]string{f.Spore, f.Message}; !told[key] && !dismissed[f.key()] {
			f.Commands = f.Error.Commands()
			told[key], report.Findings = true, append(report.Findings, f)
			report.OK = report.OK && f.Level != Problem
		}
	}
	slices.SortStableFunc(report.Findings, func(a, b Finding) int { return cmp.Compare(min(len(a.Spore), 1), min(len(b.Spore), 1)) })
	return report
}
