package view

import (
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/protocol/proposal"
	"github.com/spore/spore/pkg/record"
)

// shownProposal is an action that a turn proposed, and what became of it.
type shownProposal struct {
	proposal.Proposal
	Outcome string `json:"outcome"`
	Waits   bool   `json:"waits"`
}

func proposalsOf(tx record.Tx, turn record.Turn) (shown []shownProposal) {
	for _, p := range tx.ProposalsOfTurn(turn.TurnNo) {
		waits := p.Waits(time.Now())
		if p.Status == proposal.Pending && !waits { // no tick has closed it yet
			p.Status = proposal.Expired
		}
		p.Output = readable(p.Output, "")
		shown = append(shown, shownProposal{p, p.Outcome(), waits})
	}
	return shown
}

// shownWork is the slot or the webhook's message that a turn was an attempt at. Spore is the record that accepted it.
type shownWork struct {
	record.Work
	Spore string `json:"spore"`
	Title string `json:"title"`
}

// workOf returns the work that a turn attempted. It returns nil if the first attempt succeeded, or is still running.
func (d data) workOf(name string, first record.Message) (shown *shownWork, err error) {
	if first.WorkNo == 0 {
		return nil, nil
	}
	ws, err := d.find(name)
	// A conversation runs both its own work and its spore's.
	for _, accepter := range slices.Compact([]string{ws.Name, ws.Lead().Name}) {
		if shown != nil || err != nil {
			break
		}
		err = d.read(accepter, func(tx record.Tx) {
			w := tx.Work(first.WorkNo)
			smooth := w.State == record.WorkDone && len(w.Attempts) <= 1 || w.State == record.WorkRunning && len(w.Attempts) == 0
			if w.WorkNo != 0 && strings.HasPrefix(first.RequestID, w.Key) && !smooth {
				shown = &shownWork{w, accepter, strings.TrimSuffix(w.Title(), ",")}
			}
		})
	}
	return shown, err
}
