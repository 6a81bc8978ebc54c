package record

import (
	"fmt"
	"time"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol/proposal"
)

// FromAction is the origin of the message about a proposal's end. The source is the action's name.
const FromAction Origin = "action"

const selectProposal = `SELECT proposalNo, id, turnNo, action, arguments, why, command, digest, proposedAt, expiresAt, status,
	decidedAt, decidedBy, endedAt, exit, detail, output FROM proposal `

func (tx Tx) proposals(query string, args ...any) (all []proposal.Proposal) {
	for row := range tx.Rows(query, args...) {
		var p proposal.Proposal
		row.Scan(&p.ProposalNo, &p.ID, &p.TurnNo, &p.Action, col(&p.Arguments), col(&p.Why), &p.Command, &p.Digest, col(&p.ProposedAt), col(&p.ExpiresAt), &p.Status,
			col(&p.DecidedAt), col(&p.DecidedBy), col(&p.EndedAt), &p.Exit, col(&p.Detail), col(&p.Output))
		all = append(all, p)
	}
	return all
}

// Proposal returns the proposal with an id, or the zero Proposal.
func (tx Tx) Proposal(id string) (p proposal.Proposal) {
	if found := tx.proposals(selectProposal+"WHERE id = ?", id); len(found) > 0 {
		return found[0]
	}
	return p
}

// OpenProposals returns the proposals that are waiting or running, oldest first.
func (tx Tx) OpenProposals() []proposal.Proposal {
	return tx.proposals(selectProposal + "INDEXED BY proposal_open WHERE endedAt IS NULL ORDER BY proposalNo")
}

// EndedProposals returns the most recently made proposals that have ended, latest first.
func (tx Tx) EndedProposals(limit int) []proposal.Proposal {
	return tx.proposals(selectProposal+"WHERE endedAt IS NOT NULL ORDER BY proposalNo DESC LIMIT ?", limit)
}

// FailedProposals returns, for each command, the last proposal that was approved, if that has ended badly.
func (tx Tx) FailedProposals() []proposal.Proposal {
	return tx.proposals(selectProposal + `WHERE status IN ('failed', 'unknown', 'voided') AND proposalNo IN (
		SELECT max(proposalNo) FROM proposal WHERE decidedAt IS NOT NULL AND status <> 'denied' GROUP BY command) ORDER BY proposalNo`)
}

// Propose records a new proposal, and fills in its remaining fields.
func (tx Tx) Propose(p *proposal.Proposal, life time.Duration) {
	p.ProposedAt, p.ExpiresAt, p.Status = tx.Now, tx.Now.Add(life), proposal.Pending
	p.ProposalNo = tx.Exec(`INSERT INTO proposal (id, turnNo, action, arguments, why, command, digest, proposedAt, expiresAt, status)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, p.ID, p.TurnNo, p.Action, col(&p.Arguments), col(&p.Why), p.Command, p.Digest, tx.now(), col(&p.ExpiresAt), p.Status).ID
}

// AdvanceProposal records a decision, or the start of the program.
func (tx Tx) AdvanceProposal(p proposal.Proposal) {
	tx.Exec("UPDATE proposal SET status = ?, decidedAt = ?, decidedBy = ? WHERE proposalNo = ?", p.Status, col(&p.DecidedAt), col(&p.DecidedBy), p.ProposalNo)
}

// EndProposal records a proposal's end together with the message about it. That message has the mode and the address of the
// turn that made the proposal.
func (tx Tx) EndProposal(p *proposal.Proposal, output []event.File) {
	first := tx.FirstMessage(p.TurnNo)
	text := fmt.Sprintf("You proposed to run this on the host: %s\n%s.", p.Command, p.Outcome())
	inboxNo := tx.Append(Message{Text: text, Files: output, Origin: FromAction, Source: p.Action, ReplyTo: first.ReplyTo, Terms: Terms{Mode: first.Mode}})
	p.EndedAt = tx.Now
	tx.AdvanceProposal(*p)
	tx.Exec("UPDATE proposal SET endedAt = ?, exit = ?, detail = ?, output = ?, inboxNo = ? WHERE proposalNo = ?",
		tx.now(), p.Exit, col(&p.Detail), col(&p.Output), inboxNo, p.ProposalNo)
}

// FirstMessage is the message that began a turn, without its text.
func (tx Tx) FirstMessage(turnNo int64) Message {
	first, _ := tx.EnvelopeAfter(tx.Turn(turnNo).InboxFrom)
	return first
}
