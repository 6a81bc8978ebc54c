package mockprovider

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

func (r *Request) check() error {
	switch {
	case !utf8.ValidString(r.Body) || !json.Valid([]byte(r.Body)):
		return errors.New("the body is not valid JSON")
	case r.Model == "":
		return errors.New("model is required")
	case r.API == protocol.Messages && (r.MaxOutput < 1 || r.Header.Get("Anthropic-Version") == ""):
		return errors.New("max_tokens and anthropic-version are required")
	case r.Last().Role != message.User && r.Last().Role != message.ToolRole:
		return errors.New("the conversation must end with a user's message or a result")
	case strings.HasPrefix(r.Model, "gemini-") && len(gjson.Get(r.Body, "messages.#.tool_calls.0").Array()) !=
		len(gjson.Get(r.Body, "messages.#.tool_calls.0.extra_content.google.thought_signature").Array()):
		return errors.New("a function call is missing a thought_signature")
	}
	prefix, calls := r.prefix(), callChecker{seen: map[string]bool{}}
	for i, m := range r.Messages {
		if m.Role != message.ToolRole && strings.TrimSpace(m.Text) == "" && len(m.Calls)+len(m.Media) == 0 {
			return fmt.Errorf("messages.%d: content must not be empty", i)
		}
		if err := calls.add(m); err != nil {
			return fmt.Errorf("messages.%d: %w", i, err)
		}
		if m.Native != "" && m.Native != prefix.sign(m.Thinking) {
			return fmt.Errorf("messages.%d: invalid signature: the thinking is bound to a different conversation", i)
		}
		prefix.add(m)
	}
	return calls.add(message.Message{})
}

type callChecker struct {
	seen    map[string]bool
	waiting []string
}

func (c *callChecker) add(m message.Message) error {
	if m.Role == message.ToolRole {
		i := slices.Index(c.waiting, m.CallID)
		if i < 0 {
			return fmt.Errorf("result %q answers no call", m.CallID)
		}
		c.waiting = slices.Delete(c.waiting, i, i+1)
		return nil
	}
	if len(c.waiting) > 0 {
		return fmt.Errorf("call %q has no result straight after it", c.waiting[0])
	}
	for _, call := range m.Calls {
		if call.ID == "" || c.seen[call.ID] {
			return fmt.Errorf("call id %q is not unique", call.ID)
		}
		if !json.Valid([]byte(call.Args)) {
			return fmt.Errorf("the arguments of call %q are not JSON", call.ID)
		}
		c.seen[call.ID] = true
		c.waiting = append(c.waiting, call.ID)
	}
	return nil
}

// history is a running hash of all that a signature binds.
type history struct{ hash.Hash }

func (r *Request) prefix() history {
	h := history{sha256.New()}
	_, _ = fmt.Fprintf(h, "%q %q %q", r.Model, r.System, r.Tools) // A hash never fails.
	return h
}

func (h history) add(m message.Message) {
	_, _ = fmt.Fprintf(h, "%s %d %s %q %q %x", m.Role, len(m.Text), m.Text, m.Calls, m.CallID, m.Media)
}

func (h history) sign(thinking string) string {
	sum := sha256.Sum256(append(h.Sum(nil), thinking...))
	return hex.EncodeToString(sum[:])
}

// signature binds the reasoning of this request's reply to the whole request.
func (r *Request) signature(thinking string) string {
	prefix := r.prefix()
	for _, m := range r.Messages {
		prefix.add(m)
	}
	return prefix.sign(thinking)
}
