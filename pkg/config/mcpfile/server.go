package mcpfile

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/suggest"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/mcpspec"
)

// othersFields are fields that only other programs use, for their display, approvals and time limits.
const othersFields = "name description title icon version gallery source dev settings autoApprove alwaysAllow trust timeout networkTimeout watchPaths"

func readServer(entry config.Entry) Written {
	w := Written{Server: mcpspec.Server{Name: entry.Key, Env: map[string]string{}, Headers: map[string]string{}}}
	redacted := mcpspec.Redact(entry.JSON)
	w.Digest = fmt.Sprintf("%x", sha256.Sum256(redacted))
	var leading []string
	fields := config.Fields{}
	for names, read := range map[string]func(config.Entry) error{
		"command":                      list(&leading),
		"args":                         list(&w.Args),
		"env environment":              pairs(w.Env),
		"envFile":                      config.Text(&w.EnvFile),
		"cwd":                          config.Text(&w.Dir),
		"url serverUrl httpUrl":        config.Text(&w.URL),
		"headers":                      pairs(w.Headers),
		"type transport transportType": config.Parsed(&w.SSE, isSSE),
		"disabled":                     disabledIf(true, &w.Disabled),
		"enabled":                      disabledIf(false, &w.Disabled),
		"tools includeTools":           list(&w.OnlyTools),
		"disabledTools excludeTools":   list(&w.NotTools),
		"oauth auth":                   w.Client.read,
		othersFields:                   func(config.Entry) error { return nil },
	} {
		for name := range strings.FieldsSeq(names) {
			fields[name] = read
		}
	}
	members, err := entry.Members()
	for _, member := range members {
		read, known := fields[member.Key]
		if known && string(member.JSON) != "null" {
			err = cmp.Or(err, read(member))
		} else if known || strings.IndexAny(member.Key, "_/$") == 0 { // which is how people write a comment
			continue
		} else if nearest, near := misspeltField(member.Key, "command", "args", "env", "url", "headers", "disabled", "disabledTools", "envFile", "type"); near {
			err = cmp.Or(err, error(entry.Wrong("%.40q is not a field", member.Key).Hint("did you mean %q?", nearest)))
		} else {
			w.Ignored = append(w.Ignored, plain.Line(member.Key, 40))
		}
	}
	if len(leading) > 0 {
		w.Command, w.Args = leading[0], slices.Concat(leading[1:], w.Args)
	}
	w.Public = bytes.Equal(redacted, entry.JSON) && w.EnvFile == "" && !w.LooksSecret()
	if err != nil {
		w.Wrong = fault.From(err, fault.BadConfig)
	}
	return w
}

// misspeltField finds the field that a key is a misspelling of. Any other unknown key is assumed to be another program's.
func misspeltField(key string, fields ...string) (field string, slip bool) {
	field, slip = suggest.Nearest(key, fields)
	return field, slip && max(len(key)-len(field), len(field)-len(key)) <= 1
}

func isSSE(kind string) (bool, error) {
	kind = strings.ToLower(strings.NewReplacer("-", "", "_", "").Replace(kind))
	if !slices.Contains([]string{"", "stdio", "local", "http", "streamablehttp", "remote", "sse"}, kind) {
		return false, fault.New(fault.BadConfig, "this must be stdio, http or sse")
	}
	return kind == "sse", nil
}

// scalar keeps a string's spaces, and a number's digits.
func scalar(value json.RawMessage) (text string, ok bool) {
	if json.Unmarshal(value, &text) == nil {
		return text, true
	}
	return string(value), value[0] != '{' && value[0] != '['
}

// list also takes one string.
func list(into *[]string) func(config.Entry) error {
	return func(e config.Entry) error {
		var items []json.RawMessage
		if json.Unmarshal(e.JSON, &items) != nil {
			items = []json.RawMessage{e.JSON}
		}
		*into = []string{}
		for _, item := range items {
			text, ok := scalar(item)
			if !ok {
				return e.Wrong("this must be a string, or a list of them")
			}
			*into = append(*into, text)
		}
		return nil
	}
}

func pairs(into map[string]string) func(config.Entry) error {
	return func(e config.Entry) error {
		members, err := e.Members()
		for _, member := range members {
			text, ok := scalar(member.JSON)
			if !ok {
				return member.Wrong("this must be a string")
			}
			if string(member.JSON) != "null" {
				into[member.Key] = strings.TrimSpace(text)
			}
		}
		return err
	}
}

func disabledIf(value bool, disabled *bool) func(config.Entry) error {
	return func(e config.Entry) error {
		text, _ := scalar(e.JSON)
		if text = strings.ToLower(strings.TrimSpace(text)); text != "true" && text != "false" {
			return e.Wrong("this must be true or false")
		}
		*disabled = *disabled || (text == "true") == value
		return nil
	}
}

func (c *Client) read(e config.Entry) error {
	if e.JSON[0] != '{' { // a switch, which spore does not need
		return nil
	}
	members, err := e.Members()
	for _, member := range members {
		switch strings.ToLower(strings.ReplaceAll(member.Key, "_", "")) {
		case "clientid":
			err = cmp.Or(err, config.Text(&c.ID)(member))
		case "clientsecret":
			err = cmp.Or(err, config.Text(&c.Secret)(member))
		case "scope", "scopes":
			err = cmp.Or(err, list(&c.Scopes)(member))
		case "callbackport":
			err = cmp.Or(err, config.Parsed(&c.Port, func(text string) (uint16, error) {
				port, err := strconv.ParseUint(text, 10, 16)
				if err != nil {
					return 0, fault.New(fault.BadConfig, "this must be the number of a port")
				}
				return uint16(port), nil
			})(member))
		}
	}
	return err
}
