package telegram

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/operate/deliver"
	"github.com/spore/spore/pkg/operate/launch"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/spore"
)

// typingPace is under the five seconds for which Telegram shows an action.
const typingPace = 4500 * time.Millisecond

// follow shows the bot as typing until a message's turn ends, and then delivers the answer. A later message in the same chat
// or topic takes over.
func (p *Poller) follow(ctx context.Context, to place, sent spore.Sent) {
	following, cancel := context.WithCancel(ctx)
	if earlier, found := p.followed.Swap(to, cancel); found {
		earlier.(context.CancelFunc)()
	}
	p.helpers.Go(func() {
		for going := true; going; going = sleep(following, typingPace) {
			_ = p.client.call(following, "sendChatAction", to.with(params{"action": "typing"}), nil)
		}
	})
	warn := func(e spore.Event) {
		// Other refusals are about the machine, and are only for its owner.
		if r, ok := event.As[event.Refusal](e); ok && (strings.HasSuffix(r.What, event.IsUnpriced) || strings.HasSuffix(r.What, event.IsLeftOut)) {
			if err := p.tell(ctx, to, r.What+": "+r.Why); err != nil && ctx.Err() == nil {
				p.logf("%v", err)
			}
		}
	}
	p.helpers.Go(func() {
		if _, err := p.Host.Follow(following, sent, spore.Observer{Event: warn}); err != nil && following.Err() == nil {
			p.logf("%v", err)
		}
		cancel()
		p.drain(ctx, sent.Spore, deliver.All)
		// A person is waiting, so the second attempt is not left to the next poll.
		if sleep(ctx, firstBackoff) {
			p.drain(ctx, sent.Spore, deliver.Due)
		}
	})
}

// catchUp makes the deliveries that are due. So answers are retried even if spore tick does not run, or if only this process
// has the token.
func (p *Poller) catchUp(ctx context.Context) {
	bot, _ := config.ReadBot(p.Host.ServerFile, p.Bot.Name) // the next update reports a broken file
	for _, name := range slices.Compact(slices.Sorted(maps.Values(bot.Chats))) {
		p.drain(ctx, name, deliver.Due)
		if lead, err := p.Host.Workspace(name); err == nil {
			topics, _ := lead.Nested() // spore show reports a directory that cannot be read
			for _, ws := range topics {
				p.drain(ctx, ws.Name, deliver.Due)
			}
		}
	}
}

func (p *Poller) drain(ctx context.Context, name string, scope deliver.Scope) {
	ws, err := p.Host.Workspace(name)
	if err != nil || ctx.Err() != nil {
		return
	}
	if summary, err := record.Summarize(ws); err != nil || summary.NextDelivery.IsZero() {
		return
	}
	var clerk deliver.Clerk
	if launcher := p.Host.Starter.Launcher; launcher != nil {
		clerk = launch.Clerk{Launcher: launcher}
	}
	tried, err := deliver.Courier{
		Config: p.Host.Config, Clerk: clerk,
		Only: func(address string) bool {
			return strings.HasPrefix(strings.TrimPrefix(address, record.Ruled), Scheme+":"+p.Bot.Name+"/")
		},
		Senders: deliver.Senders{Scheme: func(ctx context.Context, parcel *deliver.Parcel) error {
			return deliverWith(ctx, p.Host.ServerFile, parcel)
		}},
	}.Drain(ctx, ws, scope)
	if err != nil {
		p.logf("%v", err)
	}
	for _, d := range tried {
		if d.Error != "" && ctx.Err() == nil {
			p.logf("an answer of %s has not been sent: %s", name, d.Error)
		}
	}
}
