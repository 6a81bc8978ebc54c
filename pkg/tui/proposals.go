package tui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/spore"
)

func drawProposal(p spore.Proposal) drawing {
	return func(width int, _ bool) []string {
		bar := paint(yellow, "┃ ")
		lines := slices.Concat(wrap(yellow, "The agent proposes to run this on the host:", width-2), wrap(bold, spelledOut(p.Command), width-2))
		if p.Why != "" {
			lines = append(lines, wrap(dim, "It says: "+spelledOut(p.Why), width-2)...)
		}
		return hangingIndent(bar, bar, append(lines, wrap(dim, "/approve "+p.ID+" or /deny "+p.ID, width-2)...))
	}
}

// decideCommand makes /approve or /deny. It requires the id of a proposal that is on the screen, so that no stray key runs
// anything.
func decideCommand(approve bool) func(*screen, []string) tea.Cmd {
	return func(s *screen, args []string) tea.Cmd {
		at := slices.IndexFunc(s.Proposals, func(p spore.Proposal) bool { return p.ID == args[0] })
		if at < 0 {
			s.outcome.err = fault.New(fault.NotPending, "no proposal %.40q waits in this conversation", args[0])
			return nil
		}
		p, feed := s.Proposals[at], s.feed
		return s.act(map[bool]string{true: "approved", false: "denied"}[approve], func(name string) error {
			defer feed.refresh()
			_, err := spore.ProposalsOf(s.host, name).Decide(spore.Decision{ID: p.ID, Approve: approve, Command: p.Command, Reason: strings.Join(args[1:], " ")})
			return err
		})
	}
}
