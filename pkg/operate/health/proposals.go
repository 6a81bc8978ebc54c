package health

import (
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/actions"
	"github.com/spore/spore/pkg/protocol/proposal"
	"github.com/spore/spore/pkg/record"
)

func (e *exam) checkProposals() {
	for _, p := range e.Summary.Proposals {
		if p.Waits(e.now) {
			e.problem(fault.New(fault.AwaitsApproval, "the agent proposes to run %s", p.Command).Fix("`spore action approve %s %s`, or `spore action deny %[1]s %[2]s`", e.Name, p.ID))
		} else if actions.Due(e.Workspace, p, e.now) {
			e.checkLapsed(p.ID)
		}
	}
	if e.Summary.Concerns {
		e.read(func(tx record.Tx) {
			for _, p := range tx.FailedProposals() {
				e.addFailedAction(p)
			}
		})
	}
}

// checkLapsed checks a proposal that expired or crashed, and whose end no tick has recorded. It reads the proposal again, in
// case that has just ended normally.
func (e *exam) checkLapsed(id string) {
	e.read(func(tx record.Tx) {
		p := tx.Proposal(id)
		if e.needsTick = e.needsTick || p.Status.Open(); p.Status.Open() && p.Status != proposal.Pending {
			e.addFailedAction(actions.Lapsed(p))
		}
	})
}

func (e *exam) addFailedAction(p proposal.Proposal) {
	e.add(Problem, fault.New(fault.ActionFailed, "%s: %s", p.Command, p.Outcome()).Fix("`spore action show %s %s` has its output", e.Name, p.ID), p.DecidedAt)
}
