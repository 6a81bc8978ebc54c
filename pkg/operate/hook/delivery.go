package hook

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/fault"
)

const (
	idempotencyKey = "idempotency-key"
	maxLabel       = 80
)

// Request is what a sender sent.
type Request struct {
	// Headers has its names in lower case.
	Headers map[string]string
	// PathToken is what follows the hook's name in the path.
	PathToken string
	Body      []byte
}

// Delivery is a verified request, with the secret removed.
type Delivery struct {
	// Event is the sender's name for this kind of request, and Ref is its id for this one. Either may be empty.
	Event, Ref string
	// Key is the same for a request and its repeats.
	Key     string
	Payload []byte
	Headers map[string]string
	// Filtered, if set, is why the hook's filter rejected the request.
	Filtered string
}

// TooLarge is the error for a body past MaxBytes.
func (h Hook) TooLarge() error {
	return fault.New(fault.TooLarge, "the body is past the limit of %s", units.FormatSize(h.MaxBytes)).Hint("raise the hook's maxBytes")
}

// Open verifies a request and applies the filter.
func (h Hook) Open(r Request, secret string, now time.Time) (Delivery, error) {
	if int64(len(r.Body)) > h.MaxBytes {
		return Delivery{}, h.TooLarge()
	}
	if err := h.Verify.check(r, secret, now); err != nil {
		return Delivery{}, err
	}
	d := Delivery{Payload: scrub(h.payload(r.Body), secret), Headers: map[string]string{}}
	// Keep only these headers. Any other may contain a credential of the sender or of a proxy.
	for _, name := range []string{"content-type", "user-agent", idempotencyKey, h.Verify.eventHeader, h.Verify.idHeader, h.Accept.Header} {
		if value := r.Headers[name]; value != "" && name != h.Verify.Header {
			d.Headers[name] = plain.Line(string(scrub([]byte(value), secret)), 500)
		}
	}
	d.Event, d.Ref = d.Headers[cmp.Or(h.Verify.eventHeader, h.Accept.Header)], d.Headers[cmp.Or(h.Verify.idHeader, idempotencyKey)]

	// With a preset, the id header is not part of the key. It is not signed, so someone who replays a body could change the
	// header to make it look new.
	identity := r.Body
	switch h.Verify.Preset {
	case "":
		identity = fmt.Appendf(nil, "%q %q %s", r.Headers[idempotencyKey], r.Headers[h.Accept.Header], r.Body)
	case stripe:
		var envelope struct{ ID, Type string }
		if json.Unmarshal(d.Payload, &envelope) == nil && envelope.ID != "" {
			d.Event, d.Ref, identity = envelope.Type, envelope.ID, []byte(envelope.ID)
		}
	}
	sum := sha256.Sum256(identity)
	d.Key, d.Event, d.Ref = hex.EncodeToString(sum[:]), plain.Line(d.Event, maxLabel), plain.Line(d.Ref, maxLabel)
	if d.Filtered = h.Accept.refuses(d); d.Filtered != "" || h.Accept.Payload == nil {
		return d, nil
	}
	var err error
	d.Filtered, err = h.Accept.refusesPayload(d.Payload)
	return d, err
}

// payload returns the JSON in a body. GitHub and similar services can wrap it in a form, and GitHub does so by default.
func (h Hook) payload(body []byte) []byte {
	if h.Verify.Preset != "" && bytes.HasPrefix(body, []byte("payload=")) {
		if form, err := url.ParseQuery(string(body)); err == nil {
			return []byte(form.Get("payload"))
		}
	}
	return body
}

// scrub masks the secret, which a sender may quote as part of the hook's URL.
func scrub(text []byte, secret string) []byte {
	quoted, _ := json.Marshal(secret)
	for _, form := range []string{secret, url.QueryEscape(secret), url.PathEscape(secret), string(quoted[1 : len(quoted)-1]), strings.ReplaceAll(secret, "/", `\/`)} {
		if bytes.Contains(text, []byte(form)) {
			text = bytes.ReplaceAll(text, []byte(form), []byte("[secret]"))
		}
	}
	return text
}

func (a Accept) refuses(d Delivery) (why string) {
	among := func(list []string, value string) bool {
		return list == nil || slices.ContainsFunc(list, func(item string) bool { return strings.EqualFold(item, value) })
	}
	switch {
	case !among(a.Events, d.Event):
		return fmt.Sprintf("the event %q is not in accept.events", d.Event)
	case !among(a.Values, d.Headers[a.Header]):
		return fmt.Sprintf("%s is %.80q, which is not in accept.values", a.Header, d.Headers[a.Header])
	case a.Payload != nil && !json.Valid(d.Payload):
		return "the payload is not JSON"
	}
	return ""
}

// refusesPayload returns why a payload does not match accept.payload, or "". If the check itself fails, it returns an error,
// so that the sender tries again.
func (a Accept) refusesPayload(payload []byte) (why string, err error) {
	if _, err = a.Payload.Check(context.Background(), string(payload)); !fault.Is(err, fault.InvalidAnswer) {
		return "", err
	}
	_, cause, _ := strings.Cut(err.Error(), ": ")
	return "the payload does not match accept.payload: " + plain.Line(cause, 300), nil
}
