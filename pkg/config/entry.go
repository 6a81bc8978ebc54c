package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/suggest"
	"github.com/spore/spore/pkg/fault"
)

// Entry is one value in a ServerFile. Its errors name the file and the keys that lead to it.
type Entry struct {
	Key  string
	JSON json.RawMessage
	// file and keys say where it is.
	file, keys string
}

// Root is the whole file, which is an object.
func (f ServerFile) Root() (Entry, error) {
	members, err := parseFile(f.Path, f.Text)
	return Entry{JSON: members.encode(), file: f.Path}, err
}

// Entries returns each entry of the file's object without white space, so that two versions can be compared.
func (f ServerFile) Entries() (map[string]json.RawMessage, error) {
	root, err := f.Root()
	if err != nil {
		return nil, err
	}
	members, err := root.Members()
	entries := map[string]json.RawMessage{}
	for _, member := range members {
		entries[member.Key], _ = json.Marshal(member.JSON)
	}
	return entries, err
}

// Wrong returns an error that names the entry's file and keys.
func (e Entry) Wrong(format string, args ...any) *fault.Error {
	return fault.New(fault.BadConfig, "%s: "+format, append([]any{strings.TrimSuffix(e.file+": "+e.keys, ": ")}, args...)...)
}

// Members lists an object's entries in order.
func (e Entry) Members() ([]Entry, error) {
	members, err := parseObject(e.JSON)
	if err != nil {
		return nil, e.Wrong("%w", err)
	}
	entries := make([]Entry, len(members))
	for i, m := range members {
		entries[i] = Entry{Key: m.key, JSON: m.value, file: e.file, keys: strings.TrimPrefix(e.keys+"."+m.key, ".")}
	}
	return entries, nil
}

// Fields has a reader for each key that an object may have.
type Fields map[string]func(Entry) error

// Read reads every member that it can, and returns the first error.
func (e Entry) Read(fields Fields) error {
	members, first := e.Members()
	for _, m := range members {
		if read, known := fields[m.Key]; known {
			first = cmp.Or(first, read(m))
		} else if first == nil {
			first = e.Wrong("%.40q is not a field", m.Key).Hint("%s", suggest.Hint(m.Key, slices.Sorted(maps.Keys(fields))))
		}
	}
	return first
}

// text reads a string or a number.
func (e Entry) text() (string, error) {
	if len(e.JSON) == 0 || bytes.ContainsAny(e.JSON[:1], "{[tfn") {
		return "", e.Wrong("this must be a string or a number")
	}
	return member{value: e.JSON}.text(), nil
}

// Parsed reads a string or a number through parse.
func Parsed[T any](into *T, parse func(string) (T, error)) func(Entry) error {
	return func(e Entry) error {
		text, err := e.text()
		if err != nil {
			return err
		}
		if *into, err = parse(text); err != nil {
			return e.Wrong("%w", err)
		}
		return nil
	}
}

// Text reads a string, without the space around it.
func Text(into *string) func(Entry) error {
	return Parsed(into, func(text string) (string, error) { return text, nil })
}

// Texts reads one string or a list of them. Each must pass check, if there is one.
func Texts(into *[]string, check func(string) error) func(Entry) error {
	return func(e Entry) (err error) {
		var items []json.RawMessage
		if json.Unmarshal(e.JSON, &items) != nil {
			items = []json.RawMessage{e.JSON}
		}
		if len(items) == 0 {
			return e.Wrong("the list is empty")
		}
		for _, e.JSON = range items {
			text, err := e.text()
			if err != nil {
				return err
			}
			if check != nil {
				if err := check(text); err != nil {
					return e.Wrong("%w", err)
				}
			}
			if !slices.Contains(*into, text) {
				*into = append(*into, text)
			}
		}
		return nil
	}
}

// arguments reads a program and its arguments, exactly as they are written.
func arguments(into *[]string) func(Entry) error {
	return func(e Entry) error {
		if json.Unmarshal(e.JSON, into) != nil || len(*into) == 0 {
			return e.Wrong("this must be a list of strings").Hint(`write it like ["/usr/bin/logger", "-t", "spore"]`)
		}
		return nil
	}
}

// Variable reads the name in "${NAME}". Its error never shows the value that it found, which may be the secret itself.
func Variable(into *string) func(Entry) error {
	return func(e Entry) error {
		name, named := reference(strings.Trim(string(e.JSON), `"`))
		if !named {
			return e.Wrong(`this must name a variable, as "${NAME}"`).Hint("put the value itself in %s", filepath.Join(filepath.Dir(e.file), "environment"))
		}
		*into = name
		return nil
	}
}
