package health

import (
	"cmp"
	"sync"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/clock"
	"github.com/spore/spore/pkg/operate/hook"
	"github.com/spore/spore/pkg/operate/launch"
	"github.com/spore/spore/pkg/record/ledger"
	"github.com/spore/spore/pkg/record/workspace"
)

// machine is what all workspaces share, read once for a check.
type machine struct {
	cfg      *config.Config
	depth    Depth
	now      time.Time
	findings []Finding

	// alone is set if only one workspace is checked. A conversation then also reports the problems of its spore.
	alone, paused, diskFull bool
	// spentToday has today's spending of each account that has a limit of its own.
	spentToday map[string]money.Micros
	hooks      []hook.Hook
	// hooksOf lists the hooks of each spore.
	hooksOf map[string][]hook.Hook

	clockStopped func() *fault.Error
	hooksServed  func() bool
	hasBots      func() bool
}

func openMachine(cfg *config.Config, subjects []*Subject, depth Depth) *machine {
	m := &machine{
		cfg: cfg, depth: depth, now: time.Now(), alone: len(subjects) == 1, hooksOf: map[string][]hook.Hook{},
		clockStopped: sync.OnceValue(func() *fault.Error { return clock.Stopped(cfg) }),
		hooksServed:  sync.OnceValue(func() bool { return hook.Served(cfg) }),
		hasBots:      sync.OnceValue(func() bool { return len(cfg.BotNames()) > 0 }),
	}
	var why string
	if why, m.paused = cfg.Paused(); m.paused {
		m.flag(fault.New(fault.Paused, "all spores are paused: %s", cmp.Or(why, "no reason was given")).Fix("`spore unpause`"))
	}
	m.readSpending(subjects)
	if depth >= Settings {
		m.readHooks()
	}
	return m
}

// flag adds a problem of the whole machine. It ignores nil.
func (m *machine) flag(problem *fault.Error) {
	if problem != nil {
		m.findings = append(m.findings, Finding{Level: Problem, Error: problem})
	}
}

func (m *machine) readSpending(subjects []*Subject) {
	var accounts []string
	for _, s := range subjects {
		if s.Definition != nil && s.Definition.SpendPerDay > 0 && s.Shared() == s.Workspace {
			accounts = append(accounts, s.Account())
		}
	}
	if m.alone {
		accounts = []string{subjects[0].Account()}
	}
	totals, each, err := ledger.SpentByEach(ledger.At(m.cfg.StateDir, m.cfg.Ledger), accounts, m.now)
	m.flag(fault.From(err, fault.Internal))
	m.spentToday = each
	for _, window := range launch.WindowsOf(m.cfg, totals) {
		if window.Spent >= window.Limit {
			m.flag(fault.New(fault.SpendLimit, "all spores have spent %s of the %s's %s", short.Money(window.Spent), window.Period, window.Limit).
				Fix("wait for the next %s, or raise the limit with `spore config set %s`", window.Period, window.Setting))
		}
	}
}

func (m *machine) readHooks() {
	var err error
	m.hooks, err = hook.Load(m.cfg.ServerFile)
	m.flag(fault.From(err, fault.BadConfig))
	for _, k := range m.hooks {
		for _, spore := range k.Spores {
			m.hooksOf[spore] = append(m.hooksOf[spore], k)
		}
	}
}

// checkFiles finds problems with the disk, the hooks and the addresses, even if they affect no spore yet.
func (m *machine) checkFiles() {
	if free := workspace.FreeSpace(m.cfg.Home); free < m.cfg.FreeFloor {
		m.flag(fault.New(fault.DiskFull, "%s has %s free, below the minimum of %s", m.cfg.Home, short.Bytes(free), short.Bytes(m.cfg.FreeFloor)).
			Fix("free some space, or lower the minimum with `spore config set freeFloor SIZE`"))
		m.diskFull = true
	}
	if m.depth < Settings {
		return
	}
	for _, k := range m.hooks {
		if len(k.Spores) == 0 {
			m.flag(k.Problem)
		}
		for _, spore := range k.Spores {
			if _, err := workspace.Find(m.cfg.Home, spore); err != nil {
				m.flag(fault.New(fault.UnknownSpore, "the hook %s is for %s, and there is no such spore", k.Name, spore).
					Hint("define or restore that spore, or take it out of %s", config.HooksFile))
			}
		}
	}
	file, err := m.cfg.ServerFile(config.AddressesFile)
	addresses, parseErr := file.Addresses()
	m.flag(fault.From(cmp.Or(err, parseErr), fault.BadConfig))
	for _, address := range addresses {
		m.flag(address.Problem)
	}
}
