package api

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/address"
	"github.com/spore/spore/pkg/protocol/netrule"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/spore"
)

const maxAddress = 2048

var traceparent = regexp.MustCompile(`^00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$`)

func (c *call) list() error {
	all, err := c.host.List(spore.ListOptions{})
	_, paused := c.host.Paused()
	return c.result(map[string]any{"paused": paused, "spores": slices.DeleteFunc(all, func(s spore.Status) bool { return !c.caller.mayAccess(s.Name) })}, err)
}

func (c *call) show() error {
	details, err := c.host.Show(c.name)
	// Another sender's URL may be a secret.
	for i, message := range details.Unread {
		details.Unread[i].ReplyTo = address.Show(message.ReplyTo)
	}
	for i, delivery := range details.Deliveries {
		details.Deliveries[i].Address = address.Show(delivery.Address)
	}
	for i, schedule := range details.Schedules {
		if schedule.Schedule != nil {
			details.Schedules[i].Route = schedule.Map(address.Show)
			details.Schedules[i].Ping = address.Route{To: schedule.Ping}.Map(address.Show).To
		}
	}
	return c.result(details, err)
}

// messageBody is all that a caller can send. It has no way to ask for --unsafe or to name a path.
type messageBody struct {
	Text      string          `json:"text"`
	RequestID string          `json:"requestId"`
	ReplyTo   string          `json:"replyTo"`
	From      string          `json:"from"`
	Mode      spore.Mode      `json:"mode"`
	Schema    json.RawMessage `json:"schema"`
	Attach    []struct {
		Name string `json:"name"`
		// MIME is not trusted: the type is detected from the content.
		MIME string `json:"mime"`
		Data []byte `json:"data"`
	} `json:"attach"`
}

func (c *call) message() (message spore.Message, err error) {
	var body messageBody
	if err := c.decode(&body); err != nil {
		return message, err
	}
	if strings.TrimSpace(body.Text) == "" && len(body.Attach) == 0 {
		return message, fault.New(fault.Usage, "the message is empty").Hint(`send {"text": "..."}`)
	}
	if body.Mode != "" && body.Mode != spore.AskFirst && body.Mode != spore.ReadOnly {
		return message, fault.New(fault.Usage, "mode cannot be %.40q", body.Mode).Hint("use ask or read-only, or leave it out")
	}
	message = spore.Message{Text: body.Text, Mode: body.Mode, Origin: record.API, Source: c.caller.Name}
	if string(body.Schema) != "null" {
		message.Schema = string(body.Schema)
	}
	if body.From != "" {
		message.Text = fmt.Sprintf("From %q:\n%s", plain.Line(body.From, 100), body.Text)
	}
	if body.RequestID != "" {
		// Prefix the id with the caller, so that it cannot match anyone else's message.
		message.RequestID = "api:" + c.caller.Name + ":" + body.RequestID
	}
	if parent := c.r.Header.Get("Traceparent"); traceparent.MatchString(parent) {
		message.Traceparent = parent
	}
	for _, file := range body.Attach {
		if file.Data == nil {
			return message, fault.New(fault.Usage, "the attachment %.100q has no data", file.Name).Hint(`give its content in base64, as "data"`)
		}
		if err := c.refuseToken(file.Data); err != nil {
			return message, err
		}
		message.Attachments = append(message.Attachments, spore.Attachment{Name: file.Name, Content: bytes.NewReader(file.Data)})
	}
	if body.ReplyTo != "" {
		message.ReplyTo, err = record.Ruled+body.ReplyTo, checkReplyTo(body.ReplyTo)
	}
	return message, err
}

// checkReplyTo refuses a URL that is visibly not allowed. A host name is checked later, by its IP address, when it is
// dialled.
func checkReplyTo(address string) error {
	to, err := url.Parse(address)
	if err != nil || len(address) > maxAddress || !strings.HasPrefix(address, "http://") && !strings.HasPrefix(address, "https://") {
		return fault.New(fault.Usage, "replyTo must be an http or https URL of at most %d bytes", maxAddress)
	}
	target, err := netrule.ParseTarget(to.Host, 443)
	if err != nil {
		return fault.New(fault.Usage, "replyTo has no usable host")
	}
	if target.Local() {
		return fault.New(fault.Denied, "replyTo must be a public host").Hint("from a private one, use ?wait=true or follow the events")
	}
	return nil
}

func (c *call) send() error {
	wait := c.flag("wait", false)
	if c.malformed != nil {
		return c.malformed
	}
	message, err := c.message()
	if err != nil {
		return err
	}
	sent, err := c.host.Send(c.name, message)
	if err != nil {
		return err
	}
	c.w.Header().Set("Location", fmt.Sprintf("/v1/spores/%s/messages/%d", c.name, sent.InboxNo))
	if !wait {
		c.reply(c.w, http.StatusAccepted, sent)
		return nil
	}
	result, err := c.host.Follow(c.r.Context(), sent, spore.Observer{})
	return c.result(struct {
		spore.Sent
		spore.Result
	}{sent, result}, err)
}

func (c *call) await() error {
	inboxNo := c.count("the message's number", c.r.PathValue("inbox"))
	if c.malformed != nil {
		return c.malformed
	}
	return c.result(c.host.Await(c.r.Context(), c.name, inboxNo))
}

func (c *call) usage() error {
	period := spore.Period{Days: int(c.count("days", c.query("days"))), Since: c.query("since"), Until: c.query("until"), Zone: c.query("tz")}
	if c.malformed != nil {
		return c.malformed
	}
	return c.result(c.host.Usage(c.name, period))
}

func (c *call) stop() error {
	if err := c.decode(&struct{}{}); err != nil {
		return err
	}
	turn, err := c.host.Stop(c.r.Context(), c.name)
	return c.result(map[string]any{"turn": turn}, err)
}

func (c *call) wrap() (err error) {
	var body struct {
		Wait string `json:"wait"`
	}
	if err := c.decode(&body); err != nil {
		return err
	}
	var grace time.Duration
	if body.Wait != "" {
		if grace, err = units.ParseDuration(body.Wait); err != nil {
			return fault.New(fault.Usage, "wait: %w", err)
		}
	}
	return c.result(map[string]bool{"wrapping": true}, c.host.Wrap(c.name, grace))
}

func (c *call) extend() error {
	var body struct {
		Dimension event.Dimension `json:"dimension"`
		// Amount is a number or a string.
		Amount json.RawMessage `json:"amount"`
	}
	if err := c.decode(&body); err != nil {
		return err
	}
	return c.result(map[string]bool{"extended": true}, c.host.Extend(c.name, body.Dimension, strings.Trim(string(body.Amount), `"`)))
}
