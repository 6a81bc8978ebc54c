package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
)

// member is one key of a JSON object.
type member struct {
	key   string
	value json.RawMessage
	line  int
}

// object keeps what decoding into a map would lose: order, lines and repeats.
type object []member

// parseFile reads a whole file as an object. An empty file is an empty object.
func parseFile(path string, data []byte) (object, error) {
	if len(data) == 0 {
		return nil, nil
	}
	decoded, err := textfile.Text(fault.BadConfig, path, data)
	if err != nil {
		return nil, err
	}
	text := []byte(decoded)
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, nil
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		line := 1 + bytes.Count(text[:max(syntax.Offset-1, 0)], []byte("\n"))
		return nil, fault.New(fault.BadConfig, "%s:%d: %w", path, line, syntax).
			Hint("write plain JSON: straight double quotes, no comments, and no comma before a closing brace")
	}
	members, err := parseObject(text)
	if err != nil {
		return nil, fault.New(fault.BadConfig, "%s: %w", path, err)
	}
	return members, nil
}

// parseObject takes valid JSON, or nothing.
func parseObject(text []byte) (object, error) {
	if len(text) == 0 {
		return nil, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return nil, errors.New(`this is not an object; write {"key": value}`)
	}
	var members object
	seen := map[string]bool{}
	for line, counted := 1, int64(0); decoder.More(); {
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		line += bytes.Count(text[counted:decoder.InputOffset()], []byte("\n"))
		counted = decoder.InputOffset()
		m := member{key: fmt.Sprint(token), line: line}
		if seen[m.key] {
			return nil, fmt.Errorf("%q is set twice; keep one of the two", m.key)
		}
		if err := decoder.Decode(&m.value); err != nil {
			return nil, err
		}
		seen[m.key], members = true, append(members, m)
	}
	return members, nil
}

// text is a string without its quotes, a number in plain decimals, or any other value as it is written.
func (m member) text() string {
	if number, err := strconv.ParseFloat(string(m.value), 64); err == nil {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	var text string
	if json.Unmarshal(m.value, &text) != nil {
		return string(m.value)
	}
	return strings.TrimSpace(text)
}

// with returns a copy of the object in which the value at a path of keys is replaced. A nil value removes the key.
func (o object) with(path []string, value json.RawMessage) (object, error) {
	i := slices.IndexFunc(o, func(m member) bool { return m.key == path[0] })
	if i < 0 {
		i, o = len(o), append(o, member{key: path[0]})
	}
	if len(path) > 1 {
		inner, err := parseObject(o[i].value)
		if err == nil {
			inner, err = inner.with(path[1:], value)
		}
		if err != nil {
			return nil, err
		}
		if value = nil; len(inner) > 0 {
			value = inner.encode()
		}
	}
	if o[i].value = value; value == nil {
		o = slices.Delete(o, i, i+1)
	}
	return o, nil
}

func (o object) encode() json.RawMessage {
	text := []byte{'{'}
	for i, m := range o {
		if i > 0 {
			text = append(text, ',')
		}
		text = fmt.Appendf(text, "%s:%s", literal(m.key), m.value)
	}
	return append(text, '}')
}

// literal encodes a value as JSON. It is only for types whose encoding cannot fail.
func literal(value any) json.RawMessage {
	text, _ := json.Marshal(value)
	return text
}

// setMember changes the value at a path of keys in a file. A nil value removes the key. Nothing is written unless check accepts
// the result.
func setMember(path string, keys []string, value json.RawMessage, check func(before, after []byte) error) error {
	return textfile.Update(path, MaxSize, func(before []byte) ([]byte, error) {
		members, err := parseFile(path, before)
		if err != nil {
			return nil, err
		}
		if members, err = members.with(keys, value); err != nil {
			return nil, fault.New(fault.BadConfig, "%s: %s: %w", path, keys[0], err)
		}
		var after bytes.Buffer
		if err := json.Indent(&after, append(members.encode(), '\n'), "", "  "); err != nil {
			return nil, err
		}
		return after.Bytes(), check(before, after.Bytes())
	})
}

// readObject treats a missing file as an empty one.
func readObject(path string) (object, error) {
	data, err := textfile.ReadIfAny(path, MaxSize)
	if err != nil {
		return nil, err
	}
	return parseFile(path, data)
}

func (o object) find(key string) (member, bool) {
	for _, m := range o {
		if m.key == key {
			return m, true
		}
	}
	return member{}, false
}
