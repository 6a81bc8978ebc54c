package telegram

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/telegram/botstate"
)

const (
	firstBackoff = time.Second
	maxBackoff   = time.Minute
)

// Poller serves one bot.
//
// Telegram keeps an update until a later poll confirms it, and that poll is made only once the update is on disk. An update
// that is repeated after a crash is recognised by its request id, or from the bot's state.
type Poller struct {
	Host *spore.Host
	// Bot has the token and the server. Its chats are read again for each update.
	Bot config.Bot
	// Log gets lines for the operator, and may be called from several goroutines.
	Log func(format string, args ...any)

	// pairing is set if it polls only until a chat has sent the code.
	pairing  bool
	client   client
	dir      botstate.Dir
	username string
	problem  string
	// albumEnd is the latest part of an album that may still be arriving.
	albumEnd int64
	// followed maps each place to the function that stops following its last message.
	followed sync.Map
	// shown holds a shownTo for each person.
	shown   sync.Map
	helpers sync.WaitGroup
}

// Run polls until ctx ends, and then returns nil. It returns an error if Telegram refuses the token, and retries after any
// other failure. While another process of this user serves the bot, it waits.
func (p *Poller) Run(ctx context.Context) (err error) {
	if p.client, err = newClient(p.Bot); err != nil {
		return err
	}
	p.dir = botstate.Of(p.Host.Config.StateDir, p.Bot.Name)
	if err := p.dir.Make(); err != nil {
		return err
	}
	lock, err := p.dir.TryLock()
	if lock == nil && err == nil && !p.pairing {
		p.logf("another process serves it, and this one stands by")
	}
	for lock == nil && err == nil && sleep(ctx, firstBackoff) {
		lock, err = p.dir.TryLock()
	}
	if lock == nil {
		return err
	}
	defer lock.Release()
	ctx, cancel := context.WithCancel(ctx)
	defer p.helpers.Wait()
	defer cancel()
	for chat, why := range Strays(p.Host, p.Bot) {
		p.logf("the chat %d: %v", chat, why)
	}
	p.problem = "unknown" // an earlier process may have recorded a problem, which must be cleared
	return p.serve(ctx)
}

// Strays returns the chats that have moved, or whose spore does not exist, each with the reason.
func Strays(host *spore.Host, bot config.Bot) map[int64]*fault.Error {
	strays := map[int64]*fault.Error{}
	for chat, name := range bot.Chats {
		if _, err := host.Workspace(name); err != nil {
			strays[chat] = fault.From(err, fault.NotFound)
		} else if moved := botstate.Of(host.Config.StateDir, bot.Name).Moved(bot, chat); moved != nil {
			strays[chat] = moved
		}
	}
	return strays
}

func (p *Poller) serve(ctx context.Context) error {
	var offset int64
	for backoff := firstBackoff; ; {
		p.helpers.Go(func() { p.catchUp(ctx) })
		err := p.poll(ctx, &offset)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // the failure is the stop itself
		}
		problem := p.explain(err)
		switch p.report(problem); {
		case err == nil:
			backoff = firstBackoff
		case problem.Type == fault.BadBotToken:
			return problem
		default:
			sleep(ctx, max(backoff, refusalOf(err).wait()))
			backoff = min(2*backoff, maxBackoff)
		}
	}
}

// poll fetches and handles updates, and moves offset past each one that it has handled.
func (p *Poller) poll(ctx context.Context, offset *int64) (err error) {
	if p.username == "" {
		if p.username, err = p.client.username(ctx); err != nil {
			return err
		}
		p.logf("serving @%s", p.username)
	}
	hold := pollSeconds
	if p.problem != "" {
		hold = 0 // so that the end of a problem shows at once
	}
	var updates []update
	if err := p.client.call(ctx, "getUpdates", params{"offset": *offset, "timeout": hold, "allowed_updates": []string{"message"}}, &updates); err != nil {
		return err
	}
	// All earlier updates are now confirmed. Reset the offset: after a quiet week ids start again, and an old offset could
	// discard new updates.
	*offset = 0
	updates = joinAlbums(updates)
	for i, u := range updates {
		if i == len(updates)-1 && p.awaitsParts(ctx, u) {
			break
		}
		if err := p.handle(ctx, u); err != nil {
			return err
		}
		*offset = u.lastID + 1
		if state, _ := p.dir.Read(); p.pairing && state.Pairing.Chat != 0 {
			<-ctx.Done() // leave the chat's next messages to the server, which will find the chat paired
			return ctx.Err()
		}
	}
	return nil
}

func (p *Poller) explain(err error) *fault.Error {
	switch refusalOf(err).Code {
	case http.StatusUnauthorized:
		return refusedToken(p.Bot)
	case http.StatusConflict:
		return fault.New(fault.BotConflict, "the bot %s: %w", p.Bot.Name, err).Hint("stop whatever else polls with its token, or delete its webhook")
	}
	return fault.From(err, fault.TelegramUnreachable)
}

func refusedToken(bot config.Bot) *fault.Error {
	return fault.New(fault.BadBotToken, "Telegram refuses the token of the bot %s", bot.Name).Hint("get it from @BotFather, and set %s in the environment file", bot.Variable)
}

// report logs a problem and saves it for `spore show`. It does so only when the problem changes.
func (p *Poller) report(problem *fault.Error) {
	text := ""
	if problem != nil {
		text = problem.Error()
	}
	if text == p.problem {
		return
	}
	if problem != nil && problem.Type != fault.BadBotToken {
		p.logf("%s", text)
	}
	if err := p.dir.Update(func(state *botstate.State) { state.Problem = problem }); err != nil {
		p.logf("%v", err)
	}
	p.problem = text
}

func (p *Poller) logf(format string, args ...any) {
	p.Log("%s: %s", p.Bot.Name, p.client.scrub(fmt.Sprintf(format, args...)))
}

// sleep waits, and returns false if ctx ended first.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-time.After(pause):
		return true
	case <-ctx.Done():
		return false
	}
}
