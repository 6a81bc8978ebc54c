package telegram

import (
	"context"
	"net/http"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/operate/deliver"
	"github.com/spore/spore/pkg/operate/deliver/markup"
	"github.com/spore/spore/pkg/protocol/address"
)

// Scheme begins the address of a chat, which is telegram:BOT/CHAT, or telegram:BOT/CHAT/TOPIC in a forum.
const Scheme = address.Telegram

// Deliver is the deliver.Sender for chats.
func Deliver(ctx context.Context, parcel *deliver.Parcel) error {
	return deliverWith(ctx, parcel.Config.ServerFile, parcel)
}

func deliverWith(ctx context.Context, read func(string) (config.ServerFile, error), parcel *deliver.Parcel) error {
	whole, topic := config.CutTopic(parcel.Address)
	name, chat, err := config.ParseChat(whole)
	if err != nil {
		return deliver.Permanent(err)
	}
	bot, err := config.ReadBot(read, name)
	if err != nil {
		return err
	}
	// An agent can write a schedule's `to`, so check that the chat is this spore's. A chat that is not paired may be paired
	// later, so that error is not permanent.
	if err := bot.CheckBound(chat, parcel.Workspace.Lead().Name); err != nil && bot.Chats[chat] != "" {
		return deliver.Permanent(err)
	} else if err != nil {
		return err
	}
	c, err := newClient(bot)
	if err != nil {
		return err
	}
	to := place{chat, topic}
	return deliver.Chat{
		Dialect: markup.Telegram, MaxFile: MaxUpload,
		Say: func(ctx context.Context, m markup.Message) error { return classifyError(c.sendFormatted(ctx, to, m)) },
		Upload: func(ctx context.Context, file deliver.File) error {
			return classifyError(c.sendDocument(ctx, to, file))
		},
	}.Send(ctx, parcel)
}

// classifyError marks an error as permanent, or with the time to wait before a retry.
func classifyError(err error) error {
	switch refused := refusalOf(err); {
	case refused.final():
		return deliver.Permanent(err)
	case refused.wait() > 0:
		return deliver.After(err, refused.wait())
	}
	return err
}

// sendFormatted sends a message as HTML. If Telegram rejects that, it sends plain text.
func (c client) sendFormatted(ctx context.Context, to place, m markup.Message) error {
	err := c.sendText(ctx, to, m.Text, "HTML")
	if refusalOf(err).Code == http.StatusBadRequest {
		return c.sendText(ctx, to, m.Plain, "")
	}
	return err
}
