package api

import (
	"cmp"
	"net/http"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/spore"
)

// mayApprove checks the caller's right to approve, which is separate from the right to ask for work.
func (c *call) mayApprove() error {
	if c.caller.Approves {
		return nil
	}
	return fault.New(fault.Denied, "the caller %s may not approve or deny", c.caller.Name).Hint(`the owner can give it "approves": true in api.json`)
}

func (c *call) proposals() error {
	all := c.flag("all", false)
	if c.malformed != nil {
		return c.malformed
	}
	listed, err := spore.ProposalsOf(c.host, c.name).List(all)
	return c.result(map[string]any{"proposals": listed}, err)
}

func (c *call) proposal() error {
	return c.result(spore.ProposalsOf(c.host, c.name).Find(c.r.PathValue("id")))
}

func (c *call) decision() spore.Decision {
	return spore.Decision{ID: c.r.PathValue("id"), By: string(record.API) + " " + c.caller.Name}
}

func (c *call) approveProposal() error {
	var body struct {
		Command string `json:"command"`
	}
	wait := c.flag("wait", false)
	if err := cmp.Or(c.mayApprove(), c.malformed, c.decode(&body)); err != nil {
		return err
	}
	if body.Command == "" {
		return fault.New(fault.Usage, "an approval names the command that was shown").Hint(`send the proposal's as {"command": "..."}`)
	}
	decision := c.decision()
	decision.Approve, decision.Command = true, body.Command
	p, err := spore.ProposalsOf(c.host, c.name).Decide(decision)
	if err != nil {
		return err
	}
	if wait {
		return c.result(spore.ProposalsOf(c.host, p.Spore).Await(c.r.Context(), p))
	}
	c.reply(c.w, http.StatusAccepted, p)
	return nil
}

func (c *call) denyProposal() error {
	var body struct {
		Reason string `json:"reason"`
	}
	if err := cmp.Or(c.mayApprove(), c.decode(&body)); err != nil {
		return err
	}
	decision := c.decision()
	decision.Reason = body.Reason
	return c.result(spore.ProposalsOf(c.host, c.name).Decide(decision))
}

func (c *call) approvals() error {
	pending, err := c.host.Pending(c.name)
	return c.result(map[string]any{"approvals": pending}, err)
}

func (c *call) answerApproval() error {
	var body struct {
		Allow *bool `json:"allow"`
	}
	number := c.count("the request's number", c.r.PathValue("number"))
	if err := cmp.Or(c.mayApprove(), c.malformed, c.decode(&body)); err != nil {
		return err
	}
	if body.Allow == nil || number == 0 {
		return fault.New(fault.Usage, "an answer needs a request's number, and a verdict").Hint(`send {"allow": true} or {"allow": false}`)
	}
	return c.result(c.host.Answer(c.name, spore.Answer{ApprovalNo: number, Allow: *body.Allow, Origin: record.API, Who: c.caller.Name}))
}
