package doctor

import (
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/operate/report"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// recentOneOffs is how many of the latest one-offs are read. There may be very many.
const recentOneOffs = 50

// checkOneOffs checks the default sporangium, which `spore run` uses. A new release does not update the user's copy of it.
func (d *Diagnosis) checkOneOffs(cfg *config.Config) {
	path, template, err := scaffold.DefaultDefinition(cfg)
	if err != nil {
		return // checkSpores reports it
	}
	if template.SpendPerDay == 0 && cfg.SpendPerDay == 0 && cfg.SpendPerMonth == 0 {
		d.Flag("spend", Warn, problemf("nothing limits a day's spending by spore run, or by new spores").Hint("add a line such as spendPerDay: 10 to %s", path))
	}
	if template.Rules(cfg.Contain) != nil {
		return
	}
	var traffic []record.Traffic
	runs, _ := workspace.ListOneOffs(cfg.Home)
	for _, ws := range runs[max(0, len(runs)-recentOneOffs):] {
		if defined, err := definition.Load(ws.Path(workspace.Definition)); err == nil && defined.Rules(cfg.Contain) == nil {
			_ = lookup.Read(cfg, ws.Name, func(tx record.Tx) { traffic = append(traffic, tx.OpenTraffic()...) }) // spore ls --runs reports a broken record
		}
	}
	if rules := report.SuggestNetwork(traffic); len(rules) > 0 {
		d.Flag("spore run", Warn, problemf("one-offs have used the network, and with no network line they now have none").
			Hint("add this line to the sporangium that they use, by default %s: %s", path, rules))
	}
}
