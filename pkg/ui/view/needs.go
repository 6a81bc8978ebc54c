package view

import (
	"context"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/health"
	"github.com/spore/spore/pkg/operate/launch"
)

// needs asks the launcher for the health findings. This process may not read the ledger and the settings, which are stored
// beside the keys. A check that fails becomes a finding, so that the page does not say that all is well.
func (d data) needs(context.Context, *query) (any, error) {
	findings, err := launch.Call[[]health.Finding](d.launcher, launch.MethodFindings, "")
	if err == nil {
		return findings, nil
	}
	why := fault.From(err, fault.Internal)
	trouble := fault.New(why.Type, "the page cannot tell what needs attention: %s", why.Message).FixOf(why)
	if why.Type == fault.PeerGone {
		trouble = trouble.Hint("start spore view again")
	}
	return []health.Finding{{Level: health.Problem, Error: trouble}}, nil
}
