// Package metrics gives what spore health finds, with spending, turns and latency, in Prometheus's text format.
//
//	text, err := metrics.Gather(cfg)
//
// It writes that format itself, since spore-core starts on every turn and Prometheus's client is large.
package metrics

import (
	"cmp"
	"time"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/operate/clock"
	"github.com/spore/spore/pkg/operate/health"
	"github.com/spore/spore/pkg/record/ledger"
	"github.com/spore/spore/pkg/record/workspace"
)

// Gather checks the machine, and brings the counters up to date.
func Gather(cfg *config.Config) (string, error) {
	subjects, err := health.ReadAll(cfg.Home)
	if err != nil {
		return "", err
	}
	page := samples{}
	addHealth(page, cfg, subjects)
	addActivity(page, subjects)
	addSpending(page, cfg, subjects)
	addCounters(page, cfg, subjects)
	page.add(gatheredAt, "", seconds(time.Now()))
	return page.text(), nil
}

// owner returns a workspace's spore label. Conversations and one-offs get no label of their own, because their number would
// grow without end.
func owner(ws workspace.Workspace) string {
	if ws.IsOneOff() {
		return workspace.OneOffs
	}
	return ws.Shared().Name
}

func addHealth(page samples, cfg *config.Config, subjects []*health.Subject) {
	owners := map[string]string{}
	for _, s := range subjects {
		owners[s.Name] = owner(s.Workspace)
	}
	report := health.ExamineAll(cfg, subjects, health.Plans)
	page.add(healthy, "", one(report.OK))
	for _, f := range report.Problems() {
		page.add(problems, labels("spore", cmp.Or(owners[f.Spore], f.Spore), "type", string(f.Type)), 1)
	}
	if last := clock.LastTick(cfg); !last.IsZero() {
		page.add(lastTick, "", seconds(last))
	}
}

func addActivity(page samples, subjects []*health.Subject) {
	for _, s := range subjects {
		spore := labels("spore", owner(s.Workspace))
		page.add(running, spore, one(s.Running))
		page.add(unread, spore, float64(s.Summary.Waiting))
		tally := s.Summary.Work
		for state, count := range map[string]int64{"waiting": tally.Waiting, "running": tally.Running, "retrying": tally.Retrying, "given_up": tally.GivenUp} {
			if count > 0 {
				page.add(work, labels("spore", owner(s.Workspace), "state", state), float64(count))
			}
		}
	}
}

func addSpending(page samples, cfg *config.Config, subjects []*health.Subject) {
	var accounts []string
	for _, s := range subjects {
		if s.IsOneOff() || s.Definition == nil || s.IsConversation() {
			continue
		}
		if accounts = append(accounts, s.Name); s.Definition.SpendPerDay > 0 {
			page.add(ownLimit, labels("spore", s.Name), dollars(s.Definition.SpendPerDay))
		}
	}
	totals, each, err := ledger.SpentByEach(ledger.At(cfg.StateDir, cfg.Ledger), accounts, time.Now())
	if err != nil {
		return // spore_problems reports this, and a missing figure is better than a false zero
	}
	for account, amount := range each {
		page.add(ownSpent, labels("spore", account), dollars(amount))
	}
	day, month := labels("period", "day"), labels("period", "month")
	page.add(spent, day, dollars(totals.Day))
	page.add(spent, month, dollars(totals.Month))
	if cfg.SpendPerDay > 0 {
		page.add(limit, day, dollars(cfg.SpendPerDay))
	}
	if cfg.SpendPerMonth > 0 {
		page.add(limit, month, dollars(cfg.SpendPerMonth))
	}
}
