package telegram

import (
	"bytes"
	"cmp"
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
	// remembered is twice the most updates that one poll gives, and so that Telegram could give again.
	remembered = 200
	// maxTries is how often a download or a reply is tried, while the updates behind it wait.
	maxTries = 4
)

type update struct {
	ID      int64    `json:"update_id"`
	Message *message `json:"message"`
}

type user struct {
	ID        int64  `json:"id"`
	Username  string `json:"username"`
	FirstName string `json:"first_name"`
	Title     string `json:"title"`
}

type message struct {
	Chat    user   `json:"chat"`
	Text    string `json:"text"`
	Caption string `json:"caption"`
	// Entities mark up Text, and CaptionEntities Caption.
	Entities        []entity `json:"entities"`
	CaptionEntities []entity `json:"caption_entities"`
	// Replied is the message that this one answers, and Quote the part of it that the sender chose.
	Replied *message `json:"reply_to_message"`
	Quote   *message `json:"quote"`
	From    user     `json:"from"`
	// Photo has one picture in several sizes.
	Photo     []file `json:"photo"`
	Document  *file  `json:"document"`
	Audio     *file  `json:"audio"`
	Voice     *file  `json:"voice"`
	Video     *file  `json:"video"`
	MigrateTo int64  `json:"migrate_to_chat_id"`
}

type file struct {
	ID    string `json:"file_id"`
	Name  string `json:"file_name"`
	Size  int64  `json:"file_size"`
	Width int    `json:"width"`
}

func (m *message) file() *file {
	if len(m.Photo) > 0 {
		largest := slices.MaxFunc(m.Photo, func(a, b file) int { return a.Width - b.Width })
		largest.Name = "photo.jpg"
		return &largest
	}
	if m.Voice != nil {
		m.Voice.Name = "voice.ogg"
	}
	return cmp.Or(m.Document, m.Audio, m.Voice, m.Video)
}

func (u user) String() string {
	return strings.TrimSuffix(plain.Line(cmp.Or(u.Title, u.FirstName), 60)+" @"+plain.Line(u.Username, 40), " @")
}

// handle returns an error only if the update must be given again.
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
		// On record first: after a crash, a second /stop could end another turn, and a second /extend spend twice.
		if err := p.markHandled(key, nil); err != nil {
			return err
		}
		return p.tell(ctx, m.Chat.ID, p.runCommand(ctx, name, verb, words))
	}
	err = p.accept(ctx, name, key, m)
	if err == nil || ctx.Err() != nil {
		return err
	}
	p.logf("%s did not take a message: %v", name, err)
	if err := p.tell(ctx, m.Chat.ID, fmt.Sprintf("That message did not reach %s: %v.", name, err)); err != nil {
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

// accept puts a message in its spore's inbox.
func (p *Poller) accept(ctx context.Context, name, key string, m *message) error {
	source := fmt.Sprintf("%s/%d", p.Bot.Name, m.Chat.ID)
	sending := spore.Message{Text: m.words(), RequestID: key, Origin: Origin, Source: source, ReplyTo: config.ChatAddress(p.Bot.Name, m.Chat.ID)}
	if attached := m.file(); attached != nil {
		content, err := p.fetch(ctx, attached)
		if err != nil {
			return err
		}
		sending.Attachments = []spore.Attachment{{Name: attached.Name, Content: bytes.NewReader(content)}}
	} else if sending.Text == "" && m.Chat.ID < 0 {
		return nil // a group also tells of members who come and go
	} else if sending.Text == "" {
		return fault.New(fault.Usage, "it holds neither text nor a file")
	}
	sending.Text = strings.TrimSpace(sending.Text + "\n\n" + m.quotation())
	sent, err := p.Host.Send(name, sending)
	if err == nil {
		p.follow(ctx, m.Chat.ID, sent)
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

// tell says something that is no turn's answer. A chat that can never be told is only logged.
func (p *Poller) tell(ctx context.Context, chat int64, text string) error {
	err := retry(ctx, func() error { return p.client.sendText(ctx, chat, plain.Head(plain.Text(text), MaxText/2), "") })
	if refusalOf(err).final() {
		p.logf("cannot answer the chat %d: %v", chat, err)
		return nil
	}
	return err
}

// retry repeats a request that fails for a passing reason.
func retry(ctx context.Context, request func() error) error {
	for try := 1; ; try++ {
		err := request()
		refused := refusalOf(err)
		if err == nil || refused.final() || fault.Is(err, fault.TooLarge) || try == maxTries || !sleep(ctx, max(firstBackoff<<(try-1), refused.wait())) {
			return err
		}
	}
}
