package telegram

import (
	"context"
	"crypto/rand"
	"net/http"
	"time"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/telegram/botstate"
)

const (
	// codeLength gives 50 bits.
	codeLength = 10
	pairCheck  = 100 * time.Millisecond
)

// Pairing binds the chat that sends a code to a spore.
type Pairing struct {
	Host  *spore.Host
	Bot   config.Bot
	Spore string
	// Wait is how long the code is valid.
	Wait time.Duration
	// Offer shows the code, and the bot to send it to.
	Offer func(username, code string)
	Log   func(format string, args ...any)
}

// Paired is a chat that was bound.
type Paired struct {
	Chat    int64  `json:"chat"`
	Who     string `json:"who"`
	Spore   string `json:"spore"`
	Address string `json:"address"`
	// Served is set if another process polls the bot.
	Served bool `json:"served"`
}

// Run waits for a chat to send the code. Only then does it store the token and list the chat. A bot can have only one
// poller, so Run also serves the bot's other chats meanwhile, unless a server already does.
func (p Pairing) Run(ctx context.Context) (Paired, error) {
	c, err := newClient(p.Bot)
	if err != nil {
		return Paired{}, err
	}
	username, err := c.username(ctx)
	if refusalOf(err).Code == http.StatusUnauthorized {
		return Paired{}, refusedToken(p.Bot)
	} else if err != nil {
		return Paired{}, fault.From(err, fault.TelegramUnreachable)
	}
	dir := botstate.Of(p.Host.Config.StateDir, p.Bot.Name)
	offer := botstate.Pairing{Code: rand.Text()[:codeLength], Until: time.Now().Add(p.Wait)}
	if err := dir.Update(func(state *botstate.State) { state.Pairing = offer }); err != nil {
		return Paired{}, err
	}
	defer cancelPairing(dir, offer.Code)
	p.Offer(username, offer.Code)
	answered, err := p.await(ctx, dir, offer)
	if err != nil {
		return Paired{}, err
	}
	// spore tick delivers answers too, and has only the environment file.
	if err := p.Host.Config.SetEnv(p.Bot.Variable, p.Bot.Token); err != nil {
		return Paired{}, err
	}
	if err := p.Host.Config.BindChat(p.Bot, answered.Chat, p.Spore); err != nil {
		return Paired{}, err
	}
	if err := c.sendText(ctx, place{chat: answered.Chat}, "This chat is now bound to "+p.Spore+". /help says what it can do.", ""); err != nil {
		p.Log("%v", err)
	}
	_, served := dir.Holder()
	return Paired{answered.Chat, answered.Who, p.Spore, config.ChatAddress(p.Bot.Name, answered.Chat), served}, nil
}

func cancelPairing(dir botstate.Dir, code string) {
	_ = dir.Update(func(state *botstate.State) {
		if state.Pairing.Code == code {
			state.Pairing = botstate.Pairing{}
		}
	})
}

func (p Pairing) await(ctx context.Context, dir botstate.Dir, offer botstate.Pairing) (botstate.Pairing, error) {
	ctx, cancel := context.WithDeadline(ctx, offer.Until)
	polled := make(chan struct{})
	var failure error
	go func() {
		defer close(polled)
		defer cancel()
		failure = (&Poller{Host: p.Host, Bot: p.Bot, Log: p.Log, pairing: true}).Run(ctx)
	}()
	var state botstate.State
	var err error
	for waiting := true; waiting; {
		waiting = sleep(ctx, pairCheck)
		state, err = dir.Read()
		waiting = waiting && err == nil && state.Pairing.Code == offer.Code && state.Pairing.Chat == 0
	}
	cancel()
	<-polled
	switch {
	case err != nil:
		return offer, err
	case state.Pairing.Code != offer.Code:
		return offer, fault.New(fault.NotPaired, "a later pairing of this bot has replaced the code")
	case state.Pairing.Chat != 0:
		return state.Pairing, nil
	case failure != nil:
		return offer, failure
	}
	return offer, fault.New(fault.NotPaired, "no chat has sent the code, and nothing was changed").Hint("run the same command for a new one")
}
