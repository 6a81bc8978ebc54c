package doctor

import (
	"net/url"
	"slices"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/operate/report"
	"github.com/spore/spore/pkg/protocol/netrule"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// checkNetwork warns of a spore that has no network line, and has used hosts that it can no longer reach unattended.
func (d *Diagnosis) checkNetwork(cfg *config.Config, ws workspace.Workspace, defined *definition.Definition) {
	if defined.Rules(cfg.Contain) != nil {
		return
	}
	var traffic []record.Traffic
	always, err := ws.Permissions()
	if err == nil {
		err = lookup.Read(cfg, ws.Name, func(tx record.Tx) { traffic = tx.OpenTraffic() })
	}
	if err != nil {
		d.Flag("spore "+ws.Name, Fail, err)
		return
	}
	traffic = slices.DeleteFunc(traffic, func(t record.Traffic) bool {
		return slices.Contains(always, event.Leave{Kind: event.ToConnect, Subject: t.String()})
	})
	rules := report.SuggestNetwork(traffic)
	for _, address := range ruledAddresses(cfg, ws) {
		rules = rules.With(netrule.Rule{Pattern: netrule.Use{Target: address}.Rule().Pattern, Methods: []string{"POST"}})
	}
	if len(rules) > 0 {
		d.Flag("spore "+ws.Name, Warn, problemf("it has used the network, and with no network line it now has none").
			Hint("add this line with spore edit %s: %s", ws.Name, rules))
	}
}

// ruledAddresses are the hosts that have been sent answers under the spore's network rules.
func ruledAddresses(cfg *config.Config, ws workspace.Workspace) (targets []netrule.Target) {
	var addresses []string
	_ = lookup.Read(cfg, ws.Name, func(tx record.Tx) { addresses = tx.RuledAddresses() }) // the caller has just read this record, and reported any error
	for _, address := range addresses {
		to, err := url.Parse(address)
		if err != nil {
			continue
		}
		if target, err := netrule.ParseTarget(to.Host, 443); err == nil {
			targets = append(targets, target)
		}
	}
	return targets
}
