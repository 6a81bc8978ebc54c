package telegram

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/operate/deliver"
	"github.com/spore/spore/pkg/protocol/address"
	"github.com/spore/spore/pkg/record/workspace"
)

// Scheme begins the address of a chat, which is telegram:BOT/CHAT.
const Scheme = address.Telegram

// maxChunks is the most messages that one answer takes. A longer one is its start, and then a file.
const maxChunks = 10

// Deliver is the deliver.Sender for chats.
func Deliver(ctx context.Context, parcel *deliver.Parcel) error {
	return deliverWith(ctx, parcel.Config.ServerFile, parcel)
}

func deliverWith(ctx context.Context, read func(string) (config.ServerFile, error), parcel *deliver.Parcel) error {
	name, chat, err := config.ParseChat(parcel.Address)
	if err != nil {
		return deliver.Permanent(err)
	}
	bot, err := config.ReadBot(read, name)
	if err != nil {
		return err
	}
	// An agent can write a schedule's `to`. A chat that is nobody's may yet be paired, so its answer is kept.
	if err := bot.CheckBound(chat, parcel.Workspace.Name); err != nil && bot.Chats[chat] != "" {
		return deliver.Permanent(err)
	} else if err != nil {
		return err
	}
	c, err := newClient(bot)
	if err != nil {
		return err
	}
	pieces := chatSender{c, chat}.pieces(parcel)
	for parcel.Parts < len(pieces) && err == nil {
		if err = pieces[parcel.Parts](ctx); err == nil {
			err = parcel.Sent(parcel.Parts + 1)
		}
	}
	switch refused := refusalOf(err); {
	case refused.final():
		return deliver.Permanent(err)
	case refused.wait() > 0:
		return deliver.After(err, refused.wait())
	}
	return err
}

// chatSender is a bot's side of one chat.
type chatSender struct {
	client
	chat int64
}

// pieces are the same at every attempt, since they come from the record alone.
func (t chatSender) pieces(parcel *deliver.Parcel) (pieces []func(context.Context) error) {
	chunks := split(plain.Text(parcel.Text))
	long := len(chunks) > maxChunks
	if long {
		chunks = chunks[:1]
	}
	for _, part := range chunks {
		pieces = append(pieces, func(ctx context.Context) error { return t.sendChunk(ctx, part) })
	}
	if long {
		pieces = append(pieces, func(ctx context.Context) error {
			return t.sendDocument(ctx, t.chat, "answer.md", strings.NewReader(parcel.Text), int64(len(parcel.Text)))
		})
	}
	for _, file := range parcel.Turn.Deliverables {
		pieces = append(pieces, func(ctx context.Context) error { return t.sendFile(ctx, parcel.Workspace, file.Path) })
	}
	return pieces
}

// sendChunk falls back to the source, whatever Telegram holds against the formatting.
func (t chatSender) sendChunk(ctx context.Context, part chunk) error {
	err := t.sendText(ctx, t.chat, part.html(), "HTML")
	if refusalOf(err).Code == http.StatusBadRequest {
		return t.sendText(ctx, t.chat, part.source, "")
	}
	return err
}

// sendFile says why, in place of a file that cannot go. An agent may have put anything there since its turn.
func (t chatSender) sendFile(ctx context.Context, ws workspace.Workspace, path string) error {
	excuse := func(why any) error {
		return t.sendText(ctx, t.chat, plain.Line(fmt.Sprintf("%.300s was not sent: %v.", path, why), MaxText/2), "")
	}
	file, info, err := beneath.OpenFile(ws.Path(workspace.Data), strings.TrimPrefix(path, workspace.Data+"/"), os.O_RDONLY, beneath.NoLinks)
	if err != nil {
		return excuse("it is no longer a regular file that can be read")
	}
	defer file.Close()
	size := info.Size()
	switch {
	case size == 0:
		return excuse("it is empty")
	case size > MaxUpload:
		return excuse(fmt.Sprintf("a bot can send no file of more than %d MB", MaxUpload>>20))
	}
	if err = t.sendDocument(ctx, t.chat, filepath.Base(path), file, size); refusalOf(err).final() {
		return excuse(err)
	}
	return err
}
