package view

import (
	"context"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/health"
	"github.com/spore/spore/pkg/operate/launch"
)

// needs asks the launcher what needs a person. The ledger and the settings lie beside the keys, so this process may not read them.
// A check that fails is a finding too, lest the page say that all is well.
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
