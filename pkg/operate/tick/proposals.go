package tick

import (
	"context"
	"slices"

	"github.com/spore/spore/pkg/operate/actions"
	"github.com/spore/spore/pkg/operate/clock"
	"github.com/spore/spore/pkg/protocol/proposal"
	"github.com/spore/spore/pkg/record"
)

// settleProposals ends the proposals that have expired, and those whose command a crash or a reboot interrupted.
func settleProposals(_ context.Context, t *sporeTick) error {
	if !slices.ContainsFunc(t.summary.Proposals, func(p proposal.Proposal) bool { return actions.Due(t.ws, p, t.now) }) {
		return nil
	}
	rec, err := record.Open(t.ws)
	if err != nil {
		return err
	}
	defer rec.Close()
	ended, err := actions.Settle(t.host.Config, rec, t.now)
	for _, p := range ended {
		t.tell(clock.Ticked{Subject: "action " + p.Action, Action: clock.Action(p.Status), Detail: p.Command})
	}
	return err
}
