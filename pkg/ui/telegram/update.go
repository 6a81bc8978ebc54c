package telegram

import (
	"bytes"
	"context"
	"crypto/subtle"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/telegram/botstate"
)

// Origin marks a message that came from a chat. The message's Source is BOT/CHAT.
const Origin record.Origin = "telegram"

const (
	// remembered is how many handled updates are remembered. That is twice the most that one poll returns, and so that
	// Telegram could repeat.
	remembered = 200
	// maxTries is how often a download or a reply is tried, while the updates behind it wait.
	maxTries = 4
)

type update struct {
	ID      int64    `json:"update_id"`
	Message *message `json:"message"`
	// lastID is ID, or that of the last part of the message's album.
	lastID int64
}

// handle acts on one update. It returns an error only if the update must be fetched again.
func (p *Poller) handle(ctx context.Context, u update) error {
	m := u.Message
	if m == nil {
		return nil
	}
	key := fmt.Sprintf("telegram:%s:%d", p.client.id, u.ID)
	state, err := p.dir.Read()
	if err != nil || slices.Contains(state.Handled, key) {
		return err
	}
	verb, words, ours := p.command(m.Text)
	if m.Forwarded != nil { // a forwarded message is never a command
		verb, ours = "", true
	}
	if awaits(state.Pairing, m.Text) || verb == "start" && awaits(state.Pairing, strings.Join(words, "")) {
		return p.markHandled(key, func(state *botstate.State) { state.Pairing.Chat, state.Pairing.Who = m.Chat.ID, m.Chat.String() })
	}
	bot, err := config.ReadBot(p.Host.ServerFile, p.Bot.Name)
	if err != nil {
		return err
	}
	name := bot.Chats[m.Chat.ID]
	switch {
	case name == "":
		p.logf("ignored the chat %d (%s), which is not listed", m.Chat.ID, m.Chat)
		return nil
	case m.MigrateTo != 0:
		p.logf("the chat %d has become %d; pair it again", m.Chat.ID, m.MigrateTo)
		return p.markHandled(key, func(state *botstate.State) {
			if state.Moved == nil {
				state.Moved = map[int64]int64{}
			}
			state.Moved[m.Chat.ID] = m.MigrateTo
		})
	case !ours:
		return nil
	case slices.Contains(verbs(), verb):
		// Record it as handled first. After a crash, a repeated /stop could end another turn, and a repeated /extend could
		// spend twice.
		if err := p.markHandled(key, nil); err != nil {
			return err
		}
		if slices.Contains(approvalVerbs(), verb) {
			return p.tell(ctx, m.place(), p.runApproval(ctx, bot, m, verb, words))
		}
		return p.tell(ctx, m.place(), p.runCommand(ctx, name, m.place(), verb, words))
	}
	err = p.accept(ctx, name, key, m)
	if err == nil || ctx.Err() != nil {
		return err
	}
	p.logf("%s did not take a message: %v", name, err)
	if err := p.tell(ctx, m.place(), fmt.Sprintf("That message did not reach %s: %v.", name, err)); err != nil {
		return err
	}
	return p.markHandled(key, nil)
}

func awaits(pairing botstate.Pairing, code string) bool {
	code = strings.ToUpper(strings.TrimSpace(code))
	return pairing.Chat == 0 && time.Now().Before(pairing.Until) && subtle.ConstantTimeCompare([]byte(code), []byte(pairing.Code)) == 1
}

// markHandled records that an update is not to be acted on again.
func (p *Poller) markHandled(key string, also func(*botstate.State)) error {
	return p.dir.Update(func(state *botstate.State) {
		state.Handled = append(state.Handled[max(0, len(state.Handled)-remembered):], key)
		if also != nil {
			also(state)
		}
	})
}

// accept puts a message in the inbox of its place's conversation.
func (p *Poller) accept(ctx context.Context, name, key string, m *message) error {
	source := fmt.Sprintf("%s/%d", p.Bot.Name, m.Chat.ID)
	text, files := m.content()
	switch {
	case text != "" || len(files) > 0:
	case m.isUnreadable():
		return fault.New(fault.Usage, "it holds nothing that a bot can read")
	default:
		return nil // a service message, such as for a new member, a pin or a topic
	}
	sending := spore.Message{Text: strings.TrimSpace(text + "\n\n" + m.quotation()), RequestID: key, Origin: Origin, Source: source, ReplyTo: m.place().address(p.Bot.Name)}
	for _, attached := range files {
		content, err := p.fetch(ctx, attached)
		if err != nil {
			return err
		}
		sending.Attachments = append(sending.Attachments, spore.Attachment{Name: attached.Name, Content: bytes.NewReader(content)})
	}
	conversation, err := p.conversation(name, m.place())
	if err != nil {
		return err
	}
	sent, err := p.Host.Send(conversation, sending)
	if err == nil {
		p.follow(ctx, m.place(), sent)
	}
	return err
}

func (p *Poller) fetch(ctx context.Context, attached *file) (content []byte, err error) {
	if attached.Size > MaxDownload {
		return nil, tooLargeToFetch()
	}
	err = retry(ctx, func() (err error) {
		content, err = p.client.download(ctx, attached.ID)
		return err
	})
	return content, err
}

// tell sends a message that is not a turn's answer. If the chat refuses it permanently, that is only logged.
func (p *Poller) tell(ctx context.Context, to place, text string) error {
	err := retry(ctx, func() error { return p.client.sendText(ctx, to, plain.Head(plain.Text(text), MaxText/2), "") })
	if refusalOf(err).final() {
		p.logf("cannot answer the chat %d: %v", to.chat, err)
		return nil
	}
	return err
}

// retry repeats a request that fails for a temporary reason.
func retry(ctx context.Context, request func() error) error {
	for try := 1; ; try++ {
		err := request()
		refused := refusalOf(err)
		if err == nil || refused.final() || fault.Is(err, fault.TooLarge) || try == maxTries || !sleep(ctx, max(firstBackoff<<(try-1), refused.wait())) {
			return err
		}
	}
}
