// Package hook reads hooks.json, and verifies and filters the requests that come to a webhook.
//
//	hooks, err := hook.Parse(file)
//	delivery, err := hooks[0].Open(request, secret, time.Now())
//
// It knows nothing of HTTP or of the record. spore-hooks(5) has the format.
package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/names"
	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/address"
	"github.com/spore/spore/pkg/protocol/inspection"
)

const (
	// LargestBody is the most that maxBytes may be.
	LargestBody = 32 << 20
	mostHeld    = 10_000
)

// Hook is one entry of hooks.json.
type Hook struct {
	Name   string   `json:"name"`
	Spores []string `json:"spores"`
	Verify Verify   `json:"verify"`
	Accept Accept   `json:"accept,omitzero"`
	// Prompt goes before the payloads in each message. Route is where the turn's outcome is sent.
	Prompt       string        `json:"prompt,omitempty"`
	Route        address.Route `json:"-"`
	Conversation Conversation  `json:"conversation,omitzero"`

	MaxBytes int64 `json:"maxBytes"`
	// PerHour and PerDay limit the messages. Requests past either limit wait, and share the next message.
	PerHour int64 `json:"perHour"`
	PerDay  int64 `json:"perDay"`
	// MaxHeld is how many requests may wait before more are refused.
	MaxHeld int64 `json:"maxHeld"`
	// MaxWait is the longest that a router can delay a request.
	MaxWait time.Duration `json:"maxWaitNs"`
	// Dedupe is how long an identical request counts as a repeat.
	Dedupe time.Duration `json:"dedupeNs"`

	// Problem is why the entry cannot be used. One broken hook stops no other.
	Problem *fault.Error `json:"problem,omitempty"`
}

// Accept is a hook's filter. A request must pass each part that is set.
type Accept struct {
	Events  []string           `json:"events,omitempty"`
	Header  string             `json:"header,omitempty"`
	Values  []string           `json:"values,omitempty"`
	Payload *inspection.Schema `json:"payload,omitempty"`
}

// Default returns a hook that has only a name and the default limits.
func Default(name string) Hook {
	return Hook{Name: name, MaxBytes: units.MB, PerHour: 30, PerDay: 100, MaxHeld: 1000, MaxWait: time.Hour}
}

// Parse reads hooks.json. It fails only if the file as a whole is broken.
func Parse(file config.ServerFile) ([]Hook, error) {
	root, err := file.Root()
	if err != nil {
		return nil, err
	}
	entries, err := root.Members()
	hooks := make([]Hook, len(entries))
	for i, entry := range entries {
		hooks[i] = Default(entry.Key)
		hooks[i].Problem = fault.From(hooks[i].read(entry), fault.BadConfig)
	}
	return hooks, err
}

// Find returns the hook with this name.
func Find(hooks []Hook, name string) (Hook, bool) {
	for _, h := range hooks {
		if h.Name == name {
			return h, true
		}
	}
	return Default(name), false
}

func (h *Hook) read(entry config.Entry) error {
	const unset = -1
	h.Dedupe = unset
	err := entry.Read(config.Fields{
		"spore":        config.Texts(&h.Spores, names.Check),
		"verify":       h.Verify.read,
		"accept":       h.Accept.read,
		"prompt":       config.Parsed(&h.Prompt, func(text string) (string, error) { return plain.Text(text), nil }),
		"to":           config.Texts((*[]string)(&h.Route.To), checkAddress),
		"on-failure":   config.Texts((*[]string)(&h.Route.OnFailure), checkAddress),
		"conversation": h.Conversation.read,
		"maxBytes":     config.Parsed(&h.MaxBytes, positive(size)),
		"perHour":      config.Parsed(&h.PerHour, positive(units.ParseCount)),
		"perDay":       config.Parsed(&h.PerDay, positive(units.ParseCount)),
		"maxHeld":      config.Parsed(&h.MaxHeld, positive(units.ParseCount)),
		"maxWait":      config.Parsed(&h.MaxWait, duration),
		"dedupe":       config.Parsed(&h.Dedupe, duration),
	})
	if h.Dedupe == unset {
		// A service with a preset never sends the same body for two events, but a monitor may well say "down" twice.
		if h.Dedupe = 5 * time.Minute; h.Verify.Preset != "" {
			h.Dedupe = 30 * 24 * time.Hour
		}
	}
	switch badName := names.Check(h.Name); {
	case err != nil || badName != nil:
		return cmp.Or[error](err, entry.Wrong("%w", badName))
	case len(h.Spores) == 0:
		return entry.Wrong("it names no spore").Hint(`add "spore": "NAME"`)
	case h.Verify.Variable == "":
		return entry.Wrong("it has no verify, and a hook is never open to all").Hint(`add "verify": {"preset": "github", "secret": "${NAME}"}`)
	case h.MaxBytes > LargestBody:
		return entry.Wrong("maxBytes is past the limit of %s", units.FormatSize(LargestBody))
	case max(len(h.Route.To), len(h.Route.OnFailure)) > address.MaxList:
		return entry.Wrong("to and on-failure may each have %d addresses", address.MaxList)
	case h.MaxHeld > mostHeld:
		return entry.Wrong("maxHeld is past the limit of %d", mostHeld)
	case h.Accept.Events != nil && h.Verify.Preset == "":
		return entry.Wrong("only a preset knows a webhook's event").Hint("use accept.header and accept.values")
	case h.Accept.Header != "" && h.Accept.Header == h.Verify.Header:
		return entry.Wrong("accept.header is the header that holds the proof")
	}
	return nil
}

func (a *Accept) read(entry config.Entry) error {
	err := entry.Read(config.Fields{
		"events": config.Texts(&a.Events, func(name string) error {
			if name == "" || strings.ContainsAny(name, ",;*") {
				return fmt.Errorf("%.80q is not one event's name, and would match nothing", name)
			}
			return nil
		}),
		"header": config.Parsed(&a.Header, headerName),
		"values": config.Texts(&a.Values, nil),
		"payload": func(e config.Entry) (err error) {
			if _, err := e.Members(); err != nil {
				return err
			}
			if a.Payload, err = inspection.Compile(context.Background(), "the schema", e.JSON); err != nil {
				return e.Wrong("%w", err)
			}
			return nil
		},
	})
	if err == nil && (a.Header == "") != (a.Values == nil) {
		return entry.Wrong("header and values go together")
	}
	return err
}

func positive(parse func(string) (int64, error)) func(string) (int64, error) {
	return func(text string) (int64, error) {
		n, err := parse(text)
		if err == nil && n <= 0 {
			err = errors.New("it must be more than zero")
		}
		return n, err
	}
}

// size parses maxBytes. A bare number is in bytes, as the field's name says.
func size(text string) (int64, error) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n, nil
	}
	return units.ParseSize(text)
}

func duration(text string) (time.Duration, error) {
	if text == "0" {
		return 0, nil
	}
	return units.ParseDuration(text)
}

func headerName(text string) (string, error) {
	if text = strings.ToLower(text); text == "" || strings.Trim(text, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
		return "", errors.New("this is not the name of a header")
	}
	return text, nil
}

// checkAddress checks little more than the scheme, so that a wrong chat does not keep a hook from receiving requests.
func checkAddress(text string) error {
	if to, err := url.Parse(text); err == nil {
		_, _, known := address.Find(to.Scheme + ":")
		if address.IsName(text) || known && to.Opaque != "" || (to.Scheme == "http" || to.Scheme == "https") && to.Host != "" {
			return nil
		}
	}
	return errors.New("this is neither the name of an address, an http(s) URL nor " + address.Examples())
}
