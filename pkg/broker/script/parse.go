package script

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/message"
)

// MaxBytes is the size of the largest script.
const MaxBytes = 8 << 20

const (
	forever   = math.MaxInt
	maxTokens = 1_000_000_000
)

// typed is a reply as users write it.
type typed struct {
	Text     string `json:"text"`
	Thinking string `json:"thinking"`
	Calls    []struct {
		Name string          `json:"name"`
		Args json.RawMessage `json:"args"`
	} `json:"calls"`
	Stop   message.Stop    `json:"stop"`
	Error  string          `json:"error"`
	Usage  *message.Usage  `json:"usage"`
	Cost   json.Number     `json:"cost"`
	Delay  string          `json:"delay"`
	Repeat json.RawMessage `json:"repeat"`
	When   string          `json:"when"`
	Aside  bool            `json:"aside"`
}

// Parse reads a script. Its errors start with the name and the line.
func Parse(name, text string) (*Script, error) {
	if len(text) > MaxBytes {
		return nil, fault.New(fault.TooLarge, "%s is larger than %d MiB", name, MaxBytes>>20).Hint(`shorten it with "repeat"`)
	}
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return nil, fault.New(fault.ScriptInvalid, "%s is not UTF-8 text", name).Hint("save it as UTF-8")
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	script := &Script{name: name}
	for rest := skipBlank(text); rest != ""; {
		next, length, err := readEntry(rest)
		if err != nil {
			line := 1 + strings.Count(text[:len(text)-len(rest)+length], "\n")
			return nil, fault.New(fault.ScriptInvalid, "%s:%d: %w", name, line, err).Hint("see spore-script(5)")
		}
		script.entries = append(script.entries, next)
		rest = skipBlank(rest[length:])
	}
	if len(script.entries) == 0 {
		return nil, fault.New(fault.ScriptInvalid, "%s holds no reply", name).Hint(`add a line such as {"text": "hi"}`)
	}
	return script, nil
}

func skipBlank(text string) string {
	for {
		text = strings.TrimLeftFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
		if !strings.HasPrefix(text, "#") {
			return text
		}
		_, text, _ = strings.Cut(text, "\n")
	}
}

// readEntry parses one entry. It also returns the entry's length in bytes, or the offset of the error.
func readEntry(text string) (entry, int, error) {
	if text[0] != '{' {
		return entry{}, 0, errors.New(`a reply is a JSON object, such as {"text": "hi"}`)
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	var written typed
	err := decoder.Decode(&written)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		// An entry that was left open is only noticed at the next one.
		return entry{}, len(strings.TrimRightFunc(text[:max(0, syntax.Offset-1)], unicode.IsSpace)), err
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return entry{}, 0, fmt.Errorf("%q cannot be a JSON %s", mistyped.Field, mistyped.Value)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return entry{}, 0, errors.New("the reply is not closed with }")
	}
	if err != nil {
		return entry{}, 0, errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	length := int(decoder.InputOffset())
	next, err := written.entry()
	if err = cmp.Or(err, repeatedField(text[:length])); err != nil {
		return entry{}, 0, err
	}
	return next, length, nil
}

// repeatedField refuses a field that is given twice. The decoder would silently keep the last.
func repeatedField(object string) error {
	decoder, seen := json.NewDecoder(strings.NewReader(object)), map[string]bool{}
	for _, _ = decoder.Token(); decoder.More(); _ = decoder.Decode(new(json.RawMessage)) {
		token, _ := decoder.Token()
		field := strings.ToLower(fmt.Sprint(token))
		if seen[field] {
			return fmt.Errorf("%q is given twice", field)
		}
		seen[field] = true
	}
	return nil
}

func (t *typed) entry() (e entry, err error) {
	e = entry{when: t.When, aside: t.Aside, Reply: Reply{
		Message: message.Message{Role: message.Assistant, Text: t.Text, Thinking: t.Thinking},
		Stop:    cmp.Or(t.Stop, message.Complete), Error: t.Error, Usage: t.Usage,
	}}
	if err := t.check(e.Stop); err != nil {
		return e, err
	}
	for _, call := range t.Calls {
		if call.Name == "" {
			return e, errors.New(`a call needs a "name"`)
		}
		e.Message.Calls = append(e.Message.Calls, message.Call{Name: call.Name, Args: arguments(call.Args)})
	}
	if t.Cost != "" {
		e.Cost = new(money.Micros)
		if *e.Cost, err = money.Parse(t.Cost.String()); err != nil {
			return e, fmt.Errorf(`"cost": %w`, err)
		}
	}
	if e.Delay, err = time.ParseDuration(cmp.Or(t.Delay, "0")); err != nil || e.Delay < 0 {
		return e, fmt.Errorf(`"delay" is a time such as "200ms" or "3s", not %q`, t.Delay)
	}
	e.times, err = times(string(t.Repeat))
	return e, err
}

func (t *typed) check(stop message.Stop) error {
	switch {
	case stop != message.Complete && stop != message.Truncated && stop != message.Refused:
		return fmt.Errorf(`"stop" is "complete", "truncated" or "refused", not %q`, stop)
	case len(t.Calls) > 0 && (stop != message.Complete || t.Error != "" || t.Aside):
		return errors.New(`"calls" cannot go with "stop", "error" or "aside"`)
	case t.Aside && t.When != "":
		return errors.New(`"aside" cannot go with "when"`)
	}
	if u := t.Usage; u != nil {
		for _, count := range []int64{u.Input, u.Output, u.Thinking, u.CacheRead, u.CacheWrite, u.CacheWrite1h} {
			if count < 0 || count > maxTokens {
				return fmt.Errorf(`"usage" counts from 0 to %d tokens`, maxTokens)
			}
		}
	}
	return nil
}

// arguments passes a string on as it is, so that a script can send malformed arguments.
func arguments(raw json.RawMessage) string {
	var verbatim string
	if len(raw) > 0 && raw[0] == '"' && json.Unmarshal(raw, &verbatim) == nil {
		return verbatim
	}
	var compact bytes.Buffer
	if json.Compact(&compact, raw) != nil {
		return "{}"
	}
	return compact.String()
}

func times(repeat string) (int, error) {
	switch repeat {
	case "", "false":
		return 1, nil
	case "true":
		return forever, nil
	}
	count, err := strconv.Atoi(repeat)
	if err != nil || count < 1 {
		return 0, errors.New(`"repeat" is true or a count from 1`)
	}
	return count, nil
}
