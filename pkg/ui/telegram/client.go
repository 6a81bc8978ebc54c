// Package telegram connects Telegram chats to spores, through the Bot API.
//
// A Poller puts the messages of paired chats in their spores' inboxes, with the chat as the address for the answer. Deliver
// is the deliver.Sender that sends the answers. No error of this package contains a token.
package telegram

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/deliver"
)

// The Bot API's limits.
const (
	MaxText     = 4096 // UTF-16 units
	MaxDownload = 20 << 20
	MaxUpload   = 50 << 20
)

const (
	pollSeconds     = 50
	callTimeout     = 30 * time.Second
	transferTimeout = 10 * time.Minute
	maxReply        = 16 << 20
)

// refusal is an error that the server gave.
type refusal struct {
	Code        int    `json:"error_code"`
	Description string `json:"description"`
	Parameters  struct {
		RetryAfter int   `json:"retry_after"`
		MigrateTo  int64 `json:"migrate_to_chat_id"`
	} `json:"parameters"`
}

func (r *refusal) Error() string {
	text := fmt.Sprintf("Telegram answered %d: %s", r.Code, r.Description)
	if r.Parameters.MigrateTo != 0 {
		text += fmt.Sprintf(" (it is now the chat %d)", r.Parameters.MigrateTo)
	}
	return text
}

// refusalOf returns the refusal in an error, or the zero refusal.
func refusalOf(err error) refusal {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return *refused
	}
	return refusal{}
}

// final reports whether the same request would always be refused.
func (r refusal) final() bool {
	return r.Code == http.StatusBadRequest || r.Code == http.StatusForbidden || r.Code == http.StatusRequestEntityTooLarge
}

func (r refusal) wait() time.Duration { return time.Duration(r.Parameters.RetryAfter) * time.Second }

// client is one bot's access to the Bot API.
type client struct {
	config.Bot
	// id is the part of the token that is no secret.
	id, secret string
}

func newClient(bot config.Bot) (client, error) {
	id, secret, _ := strings.Cut(bot.Token, ":")
	if bot.Token == "" {
		return client{}, fault.New(fault.BadBotToken, "the bot %s has no token", bot.Name).Hint("set %s in the environment file", bot.Variable)
	}
	if _, err := strconv.ParseUint(id, 10, 64); err != nil || secret == "" || url.PathEscape(secret) != secret {
		return client{}, fault.New(fault.BadBotToken, "%s is not a bot's token", bot.Variable).Hint("copy it from @BotFather: digits, a colon, then letters")
	}
	return client{bot, id, secret}, nil
}

func (c client) scrub(text string) string {
	return plain.Line(strings.ReplaceAll(text, c.secret, "TOKEN"), 300)
}

// do sends a request. It follows no redirect, because that would send the token elsewhere.
func (c client) do(request *http.Request, err error) (*http.Response, error) {
	var reply *http.Response
	if err == nil {
		reply, err = http.DefaultTransport.RoundTrip(request)
	}
	if err != nil {
		return nil, c.unreachable(err)
	}
	return reply, nil
}

func (c client) unreachable(err error) error {
	return fault.New(fault.TelegramUnreachable, "cannot reach Telegram: %s", c.scrub(err.Error()))
}

func (c client) post(ctx context.Context, method, contentType string, body io.Reader, length int64, result any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.API+"/bot"+c.Token+"/"+method, body)
	if err == nil {
		request.ContentLength, request.Header = length, http.Header{"Content-Type": {contentType}}
	}
	reply, err := c.do(request, err)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	envelope := struct {
		OK     bool `json:"ok"`
		Result any  `json:"result"`
		refusal
	}{Result: result}
	err = json.NewDecoder(io.LimitReader(reply.Body, maxReply)).Decode(&envelope)
	switch {
	case err == nil && envelope.OK:
		return nil
	case err == nil && envelope.Code != 0:
		envelope.Description = c.scrub(envelope.Description)
		return &envelope.refusal
	}
	// This reply came from a proxy or the like, and not from Telegram, so it is never a final refusal.
	return c.unreachable(fmt.Errorf("status %d: %w", reply.StatusCode, cmp.Or(err, errors.New("the reply is not from the Bot API"))))
}

type params map[string]any

func (c client) call(ctx context.Context, method string, with params, result any) error {
	body, err := json.Marshal(with)
	if err != nil {
		return err
	}
	held, _ := with["timeout"].(int)
	ctx, cancel := context.WithTimeout(ctx, callTimeout+time.Duration(held)*time.Second)
	defer cancel()
	return c.post(ctx, method, "application/json", bytes.NewReader(body), int64(len(body)), result)
}

// username returns the bot's name, which also shows that the token works.
func (c client) username(ctx context.Context) (string, error) {
	var me user
	err := c.call(ctx, "getMe", params{}, &me)
	return me.Username, err
}

// sendText sends a message with link previews off. Otherwise Telegram would fetch an agent's link, which bypasses the
// spore's network rules.
func (c client) sendText(ctx context.Context, to place, text, parseMode string) error {
	with := to.with(params{"text": text, "link_preview_options": params{"is_disabled": true}})
	if parseMode != "" {
		with["parse_mode"] = parseMode
	}
	return c.call(ctx, "sendMessage", with, nil)
}

func (c client) sendDocument(ctx context.Context, to place, file deliver.File) error {
	fields := map[string]string{}
	for name, value := range to.with(params{}) {
		fields[name] = fmt.Sprint(value)
	}
	contentType, body, length := file.Form("document", fields)
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	return c.post(ctx, "sendDocument", contentType, body, length, nil)
}

func (c client) download(ctx context.Context, fileID string) ([]byte, error) {
	var found struct {
		Path string `json:"file_path"`
	}
	if err := c.call(ctx, "getFile", params{"file_id": fileID}, &found); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	path := &url.URL{Path: "/file/bot" + c.Token + "/" + found.Path}
	reply, err := c.do(http.NewRequestWithContext(ctx, http.MethodGet, c.API+path.EscapedPath(), nil))
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	content, err := io.ReadAll(io.LimitReader(reply.Body, MaxDownload+1))
	switch {
	case err != nil:
		return nil, c.unreachable(err)
	case reply.StatusCode != http.StatusOK:
		return nil, c.unreachable(fmt.Errorf("status %d for a file", reply.StatusCode))
	case len(content) > MaxDownload:
		return nil, tooLargeToFetch()
	}
	return content, nil
}

func tooLargeToFetch() error {
	return fault.New(fault.TooLarge, "a bot can fetch no file of more than %d MB", MaxDownload>>20).Hint("copy it into the spore's data/")
}
