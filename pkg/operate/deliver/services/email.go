package services

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"html"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"github.com/emersion/go-message/mail"
	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/operate/deliver"
	"github.com/spore/spore/pkg/operate/deliver/markup"
)

const (
	// maxAttached is chosen to fit the 25 MB that large providers accept, after encoding has added a third.
	maxAttached = 18 << 20
	mailTimeout = 5 * time.Minute
)

func (s sending) email(ctx context.Context) error {
	var mailboxes []*mail.Address
	for _, written := range append([]string{s.to.From}, s.to.To...) {
		mailbox, err := mail.ParseAddress(written)
		if err != nil {
			return fmt.Errorf("the address %s has a sender or a recipient that is not an email address", s.to.Name)
		}
		mailboxes = append(mailboxes, mailbox)
	}
	ctx, cancel := context.WithTimeout(ctx, mailTimeout)
	defer cancel()
	client, err := s.connect(ctx)
	if err == nil {
		defer client.Close()
		err = s.submit(client, mailboxes[0], mailboxes[1:])
	}
	if refused, ok := errors.AsType[*smtp.SMTPError](err); ok {
		if err = (quoted{fmt.Errorf("the mail server answered %d", refused.Code), refused.Message}); !refused.Temporary() {
			return deliver.Permanent(err)
		}
	}
	return err
}

// connect connects to the mail server and logs in. The connection closes when ctx ends.
func (s sending) connect(ctx context.Context) (client *smtp.Client, err error) {
	conn, err := (&net.Dialer{Timeout: postTimeout}).DialContext(ctx, "tcp", s.to.Server)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	host, _, _ := net.SplitHostPort(s.to.Server)
	secure := &tls.Config{ServerName: host, MinVersion: tls.VersionTLS12}
	switch s.to.TLS {
	case config.ImplicitTLS:
		client = smtp.NewClient(tls.Client(conn, secure))
	case config.NoTLS:
		client = smtp.NewClient(conn)
	default:
		if client, err = smtp.NewClientStartTLS(conn, secure); err != nil {
			return nil, err
		}
	}
	self, _ := os.Hostname()
	if err := client.Hello(self); err != nil || s.to.User == "" {
		return client, err
	}
	if !client.SupportsAuth(sasl.Plain) && client.SupportsAuth(sasl.Login) { // Microsoft offers only LOGIN
		return client, client.Auth(&login{s.to.User, s.to.Secret})
	}
	return client, client.Auth(sasl.NewPlainClient("", s.to.User, s.to.Secret))
}

// login holds the answers that AUTH LOGIN has yet to send. It ignores the prompts: servers word them in many ways, and the
// library's client accepts only one wording.
type login []string

func (*login) Start() (string, []byte, error) { return sasl.Login, nil, nil }

func (l *login) Next([]byte) (answer []byte, err error) {
	if len(*l) == 0 {
		return nil, sasl.ErrUnexpectedServerChallenge
	}
	answer, *l = []byte((*l)[0]), (*l)[1:]
	return answer, nil
}

// submit sends to every recipient that the server takes, so that one closed mailbox does not cost the others their mail.
func (s sending) submit(client *smtp.Client, from *mail.Address, to []*mail.Address) error {
	room := int64(maxAttached)
	if limit, _ := client.MaxMessageSize(); limit > 0 {
		room = max(min(room, (int64(limit)-8*int64(len(s.parcel.Text))-32<<10)*7/10), 0)
	}
	letter, err := s.compose(from, to, room)
	if err != nil {
		return err
	}
	if err := client.Mail(from.Address, nil); err != nil {
		return err
	}
	var refusals []error
	for _, mailbox := range to {
		err := client.Rcpt(mailbox.Address, nil)
		if refused, ok := errors.AsType[*smtp.SMTPError](err); ok && !refused.Temporary() {
			refusals = append(refusals, fmt.Errorf("%s: %d %s", mailbox.Address, refused.Code, refused.Message))
		} else if err != nil {
			return err
		}
	}
	if len(refusals) < len(to) {
		data, err := client.Data()
		if err != nil {
			return err
		}
		if _, err := data.Write(letter); err != nil {
			return err
		}
		if err := data.Close(); err != nil {
			return err
		}
	}
	if _ = client.Quit(); len(refusals) > 0 {
		return deliver.Permanent(quoted{fmt.Errorf("the mail server refused %d of %d recipients", len(refusals), len(to)), errors.Join(refusals...).Error()})
	}
	return nil
}

type attachment struct {
	header  mail.AttachmentHeader
	content []byte
}

// attachments reads the files that fit in room bytes, and has a note for each of the others.
func (s sending) attachments(room int64) (all []attachment, notes string) {
	for _, listed := range s.parcel.Turn.Deliverables {
		var a attachment
		err := s.parcel.WithFile(listed.Path, room, func(file deliver.File) (err error) {
			a.header.SetFilename(file.Name)
			a.header.SetContentType(typeOf(file), nil)
			a.header.Set("Content-Transfer-Encoding", "base64")
			a.content, err = io.ReadAll(file.Content)
			return err
		})
		if err != nil {
			notes += "\n" + deliver.NotSent(listed.Path, err)
			continue
		}
		all, room = append(all, a), room-int64(len(a.content))
	}
	return all, strings.TrimRight(notes+"\n"+s.parcel.LeftOut(), "\n")
}

func (s sending) compose(from *mail.Address, to []*mail.Address, room int64) ([]byte, error) {
	p := s.parcel
	files, notes := s.attachments(room)
	body := markup.Message{Text: html.EscapeString(p.Text), Plain: p.Text}
	if rendered := markup.Email.Render(append(markup.Parse(p.Text), markup.Literal(notes)...)); len(rendered) > 0 {
		body = rendered[0]
	}
	var header mail.Header
	header.SetDate(p.At)
	header.SetAddressList("From", []*mail.Address{from})
	header.SetAddressList("To", to)
	header.SetSubject(subject(p))
	header.SetMessageID(strings.ReplaceAll(p.ID(), "@", ".") + from.Address[strings.LastIndex(from.Address, "@"):])
	header.Set("Auto-Submitted", "auto-generated") // so that no vacation reply comes back

	var letter bytes.Buffer
	parts, err := mail.CreateWriter(&letter, header)
	if err != nil {
		return nil, err
	}
	alternatives, err := parts.CreateInline()
	if err != nil {
		return nil, err
	}
	for _, version := range [][2]string{{"text/plain", body.Plain}, {"text/html", body.Text}} {
		var inline mail.InlineHeader
		inline.SetContentType(version[0], map[string]string{"charset": "utf-8"})
		part, failed := alternatives.CreatePart(inline)
		err = errors.Join(err, fill(part, failed, []byte(version[1])))
	}
	err = errors.Join(err, alternatives.Close())
	for _, file := range files {
		part, failed := parts.CreateAttachment(file.header)
		err = errors.Join(err, fill(part, failed, file.content))
	}
	err = errors.Join(err, parts.Close())
	return letter.Bytes(), err
}

func fill(part io.WriteCloser, failed error, content []byte) error {
	if failed != nil {
		return failed
	}
	_, err := part.Write(content)
	return errors.Join(err, part.Close())
}

// subject is the sender and the first line of the text.
func subject(p *deliver.Parcel) string {
	first, _, _ := strings.Cut(strings.TrimSpace(p.Text), "\n")
	if lines := markup.Parse(first); len(lines) > 0 {
		first = lines[0].Plain()
	}
	if p.IsAnswer() {
		first = p.Sender() + ": " + first
	}
	return plain.Line(first, 120)
}
