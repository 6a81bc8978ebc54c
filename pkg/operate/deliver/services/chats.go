package services

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/spore/spore/pkg/operate/deliver"
	"github.com/spore/spore/pkg/operate/deliver/markup"
)

// Link previews are turned off wherever a service allows that. A preview would make the service fetch an agent's link, which
// bypasses the spore's network rules.

// webhook is a chat that takes each message as a POST of JSON.
func (s sending) webhook(dialect markup.Dialect, query url.Values, body func(text string) object) deliver.Chat {
	return deliver.Chat{Dialect: dialect, Titled: true, Say: func(ctx context.Context, m markup.Message) error {
		r := jsonRequest(s.to.URL, body(m.Text))
		r.query = query
		return s.do(ctx, r)
	}}
}

func (s sending) slack(ctx context.Context) error {
	return s.webhook(markup.Slack, nil, func(text string) object {
		return object{"text": text, "unfurl_links": false, "unfurl_media": false}
	}).Send(ctx, s.parcel)
}

func (s sending) mattermost(ctx context.Context) error {
	return s.webhook(markup.Mattermost, nil, func(text string) object {
		return object{"text": text, "props": object{"unsafe_links": "true"}}
	}).Send(ctx, s.parcel)
}

func (s sending) googleChat(ctx context.Context) error {
	return s.webhook(markup.GoogleChat, nil, func(text string) object { return object{"text": text} }).Send(ctx, s.parcel)
}

func (s sending) teams(ctx context.Context) error {
	return s.webhook(markup.Teams, nil, func(elements string) object {
		card := object{
			"type": "AdaptiveCard", "version": "1.4", "msteams": object{"width": "Full"},
			"body": json.RawMessage("[" + strings.TrimSuffix(elements, ",") + "]"),
		}
		return object{"type": "message", "attachments": []object{{"contentType": "application/vnd.microsoft.card.adaptive", "content": card}}}
	}).Send(ctx, s.parcel)
}

func (s sending) discord(ctx context.Context) error {
	const suppressEmbeds = 1 << 2
	// Without wait, Discord reports success even for a message that it does not save.
	wait := url.Values{"wait": {"true"}}
	chat := s.webhook(markup.Discord, wait, func(text string) object {
		return object{"content": text, "allowed_mentions": object{"parse": []string{}}, "flags": suppressEmbeds}
	})
	chat.MaxFile, chat.Upload = 10<<20, func(ctx context.Context, file deliver.File) error {
		r := request{method: http.MethodPost, url: s.to.URL, query: wait}
		r.contentType, r.body, r.length = file.Form("files[0]", nil)
		return s.do(ctx, r)
	}
	return chat.Send(ctx, s.parcel)
}

// ntfy gets plain text, which is all that a phone's notification shows.
func (s sending) ntfy(ctx context.Context) error {
	query := func() url.Values {
		values := url.Values{"title": {s.parcel.Sender()}}
		if s.parcel.IsTrouble() {
			values.Set("tags", "warning")
		}
		return values
	}
	return deliver.Chat{
		Dialect: markup.Ntfy, MaxFile: 15 << 20,
		Say: func(ctx context.Context, m markup.Message) error {
			return s.do(ctx, request{method: http.MethodPost, url: s.to.URL, query: query(),
				contentType: "text/plain; charset=utf-8", body: strings.NewReader(m.Text), length: int64(len(m.Text))})
		},
		Upload: func(ctx context.Context, file deliver.File) error {
			r := upload(http.MethodPut, s.to.URL, file)
			r.query.Set("title", s.parcel.Sender())
			return s.do(ctx, r)
		},
	}.Send(ctx, s.parcel)
}

func (s sending) matrix(ctx context.Context) error {
	server := strings.TrimRight(s.to.Server, "/") + "/_matrix/"
	send := func(ctx context.Context, content object) error {
		content["m.mentions"] = object{} // this says that nobody is mentioned, whatever the text contains
		// The server ignores a repeated transaction id, so a retry after a lost reply sends nothing twice.
		transaction := fmt.Sprintf("%s-%d", s.parcel.ID(), s.parcel.Parts)
		r := jsonRequest(server+"client/v3/rooms/"+url.PathEscape(s.to.Room)+"/send/m.room.message/"+url.PathEscape(transaction), content)
		r.method = http.MethodPut
		return s.do(ctx, r)
	}
	return deliver.Chat{
		Dialect: markup.Matrix, Titled: true, MaxFile: 50 << 20,
		Say: func(ctx context.Context, m markup.Message) error {
			return send(ctx, object{"msgtype": "m.text", "body": markup.Hush(m.Plain), "format": "org.matrix.custom.html", "formatted_body": m.Text})
		},
		Upload: func(ctx context.Context, file deliver.File) error {
			var stored struct {
				URI string `json:"content_uri"`
			}
			r := upload(http.MethodPost, server+"media/v3/upload", file)
			r.reply = &stored
			if err := s.do(ctx, r); err != nil {
				return err
			}
			return send(ctx, object{"msgtype": "m.file", "body": markup.Hush(file.Name), "url": stored.URI, "info": object{"size": r.length, "mimetype": r.contentType}})
		},
	}.Send(ctx, s.parcel)
}

func upload(method, to string, file deliver.File) request {
	return request{method: method, url: to, query: url.Values{"filename": {file.Name}},
		contentType: typeOf(file), body: file.Content, length: file.Content.Size()}
}

func typeOf(file deliver.File) string {
	kind, _, _ := strings.Cut(mime.TypeByExtension(path.Ext(file.Name)), ";")
	return cmp.Or(kind, "application/octet-stream")
}
