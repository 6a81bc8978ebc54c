package telegram

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/actions"
	"github.com/spore/spore/pkg/protocol/proposal"
	"github.com/spore/spore/pkg/spore"
)

const (
	// confirmWithin is how long after the bot has shown a command a second /approve counts.
	confirmWithin = 10 * time.Minute
	// maxShown is the longest request that is shown in full in a chat. A longer one cannot be approved there.
	maxShown  = MaxText/2 - 200
	maxListed = 5
)

func approvalVerbs() []string { return []string{"approvals", "approve", "deny"} }

// shownTo is the last request that the bot itself showed to a person. The agent writes in the same chat, and could give an
// id with a false description of its command.
type shownTo struct {
	what string
	at   time.Time
}

// pendingItem is something that waits for approval: a proposal, or a request of a running turn.
type pendingItem struct {
	// id is a proposal's id, or a request's number with its conversation after an @.
	id, text string
	proposal spore.Proposal
	request  spore.Approval
	spore    string
}

// pendingItems lists everything that waits for approval, in the spore and in its conversations.
func (p *Poller) pendingItems(name string) (all []pendingItem, err error) {
	statuses, err := p.Host.Conversations(name)
	for _, status := range statuses {
		for _, open := range status.Proposals {
			text := fmt.Sprintf("%s proposes to run this on the host:\n%s", status.Name, open.Command)
			all = append(all, pendingItem{id: open.ID, text: text, proposal: open, spore: status.Name})
		}
		for _, asked := range status.Approvals {
			id := fmt.Sprint(asked.ApprovalNo, strings.TrimPrefix(status.Name, name))
			all = append(all, pendingItem{id: id, text: status.Name + " asks permission to do this:\n" + strconv.Quote(asked.Title), request: asked, spore: status.Name})
		}
	}
	return all, err
}

// runApproval returns the reply to one of approvalVerbs.
func (p *Poller) runApproval(ctx context.Context, bot config.Bot, m *message, verb string, words []string) string {
	name := bot.Chats[m.Chat.ID]
	all, err := p.pendingItems(name)
	switch {
	case err != nil:
		return err.Error() + "."
	case verb == "approvals" || len(words) == 0:
		return listPending(all)
	case bot.Chats[m.From.ID] != name || m.From.ID <= 0: // a private chat has the same id as its person
		return "Only someone whose own chat with this bot is paired with " + name + " may approve or deny."
	}
	at := slices.IndexFunc(all, func(open pendingItem) bool { return strings.EqualFold(open.id, words[0]) })
	if at < 0 {
		if ended, err := spore.ProposalsOf(p.Host, name).Find(words[0]); err == nil {
			return actions.NotPending(ended).Error() + "."
		}
		return "Nothing with that id waits for approval. /approvals lists what does."
	}
	if verb == "approve" {
		if len(all[at].text) > maxShown {
			return "That is too long to show here. Read it with spore approvals " + all[at].spore + "."
		}
		if !p.confirms(m.From.ID, all[at]) {
			return fmt.Sprintf("%s\n\nTo let it go ahead, send /approve %s once more.", all[at].text, all[at].id)
		}
	}
	reply, err := p.decide(ctx, m, all[at], verb == "approve", strings.Join(words[1:], " "))
	if err != nil {
		return fault.From(err, fault.Usage).Error() + "."
	}
	return reply
}

func listPending(all []pendingItem) string {
	var paragraphs []string
	listed := all[:min(len(all), maxListed)]
	for _, open := range listed {
		text := plain.Head(open.text, maxShown/len(listed)-2*len(open.id)-30)
		if text != open.text {
			text += "…"
		}
		paragraphs = append(paragraphs, fmt.Sprintf("%s\n/approve %s or /deny %[2]s", text, open.id))
	}
	if more := len(all) - len(listed); more > 0 {
		paragraphs = append(paragraphs, fmt.Sprintf("%d more wait behind these.", more))
	}
	return cmp.Or(strings.Join(paragraphs, "\n\n"), "Nothing waits for approval.")
}

// confirms reports whether the person was just shown this same item. It also records that they are being shown it now.
func (p *Poller) confirms(person int64, open pendingItem) bool {
	now := shownTo{open.id + "\n" + open.text, time.Now()}
	earlier, _ := p.shown.Swap(person, now)
	last, _ := earlier.(shownTo)
	return last.what == now.what && now.at.Sub(last.at) < confirmWithin
}

func (p *Poller) decide(ctx context.Context, m *message, open pendingItem, approve bool, reason string) (reply string, err error) {
	who := fmt.Sprintf("%d (%s)", m.From.ID, m.From)
	if open.proposal.ID == "" {
		_, err = p.Host.Answer(open.spore, spore.Answer{ApprovalNo: open.request.ApprovalNo, Allow: approve, Origin: Origin, Who: who})
		return map[bool]string{true: "Allowed.", false: "Denied."}[approve], err
	}
	decided, err := spore.ProposalsOf(p.Host, open.spore).Decide(spore.Decision{
		ID: open.id, Approve: approve, Command: open.proposal.Command, By: string(Origin) + " " + who, Reason: reason,
	})
	if err != nil || decided.Status == proposal.Denied {
		return "Denied.", err
	}
	p.helpers.Go(func() {
		if ended, err := spore.ProposalsOf(p.Host, decided.Spore).Await(ctx, decided); err == nil {
			_ = p.tell(ctx, m.place(), ended.Command+"\n"+ended.Outcome()+".") // a failed action is also sent as a notice, which is retried
		}
	})
	return "Approved.", nil
}
