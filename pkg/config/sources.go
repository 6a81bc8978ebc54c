package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/suggest"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/netrule"
	"github.com/spore/spore/pkg/protocol/source"
)

// SourcesPath is where sources.json is.
func (c *Config) SourcesPath() string { return filepath.Join(c.Dir, "sources.json") }

// Sources reads the named sources, with their variables filled in. With no names it reads no file.
func (c *Config) Sources(names []string) ([]source.Source, error) {
	if len(names) == 0 {
		return nil, nil
	}
	members, err := readObject(c.SourcesPath())
	if err != nil {
		return nil, err
	}
	sources := make([]source.Source, len(names))
	for i, name := range names {
		m, ok := members.find(name)
		if !ok {
			return nil, fault.New(fault.NotFound, "no source named %.80q", name).Hint("add it to %s", c.SourcesPath())
		}
		if failure := fault.From(c.readSource(m, &sources[i]), fault.BadConfig); failure != nil {
			return nil, fault.New(failure.Type, "%s:%d: source %s: %s", c.SourcesPath(), m.line, name, failure.Message).Hint("%s", failure.Next)
		}
	}
	return sources, nil
}

// readSource quotes no URL or header in an error, since either may hold a key.
func (c *Config) readSource(entry member, s *source.Source) error {
	fields, err := parseObject(entry.value)
	if err != nil {
		return err
	}
	s.Name = entry.key
	var address, method string
	for _, m := range fields {
		switch m.key {
		case "url":
			address, err = c.expand(m.text(), s, inURL)
		case "query":
			s.Query, err = c.expandAll(m, s)
		case "headers":
			s.Headers, err = c.expandAll(m, s)
		case "method":
			method = m.text()
		case "methods":
			s.Methods, err = m.list()
		case "paths":
			s.Paths, err = m.list()
		case "requires":
			s.Requires, err = m.list()
		case "description":
		default:
			known := []string{"url", "query", "headers", "method", "methods", "paths", "requires", "description"}
			err = fault.New(fault.BadConfig, "unknown key %.40q", m.key).Hint("%s", suggest.Hint(m.key, known))
		}
		if err != nil {
			return err
		}
	}
	if s.URL, err = url.Parse(address); err != nil || s.URL.Scheme != "http" && s.URL.Scheme != "https" || s.URL.Host == "" {
		return fault.New(fault.BadConfig, "it has no valid url").Hint(`write "url": "https://host/path"`)
	}
	if s.URL.User != nil {
		return fault.New(fault.BadConfig, "its url has a user").Hint("put credentials in headers")
	}
	for name, value := range s.Headers {
		if !textfile.IsVariable(strings.ReplaceAll(name, "-", "_")) || strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }) {
			return fmt.Errorf("the header %.40q needs a plain name and a value of one line in ASCII, with no tab or no-break space", name)
		}
	}
	query, err := url.ParseQuery(s.URL.RawQuery)
	if err != nil {
		return fault.New(fault.BadConfig, "the query of its url has a ; or a stray %%").Hint("write them as %%3B and %%25, or move the parameter to query")
	}
	for name, value := range s.Headers {
		keepKey(name, value[strings.LastIndexByte(value, ' ')+1:], s) // after Bearer, or the like
	}
	for name, value := range s.Query {
		query.Add(name, value)
	}
	for name, values := range query {
		for _, value := range values {
			keepKey(name, value, s)
		}
	}
	return setMethods(method, s)
}

// keepKey protects a key that was typed into the file itself, if the name of its header or parameter suggests a key.
func keepKey(name, key string, s *source.Source) {
	for _, sign := range []string{"auth", "key", "token", "secret", "password", "cookie"} {
		if strings.Contains(strings.ToLower(name), sign) && len(key) >= MinSecret && !slices.Contains(s.Keys, key) {
			s.Keys = append(s.Keys, key)
		}
	}
}

// setMethods puts the default method first. The default is GET unless the owner names another. If the owner names none and
// lists methods without GET, there is no default.
func setMethods(preferred string, s *source.Source) error {
	listed := s.Methods
	hasGet := slices.ContainsFunc(listed, func(method string) bool { return strings.EqualFold(strings.TrimSpace(method), "GET") })
	if s.NeedsMethod = preferred == "" && len(listed) > 0 && !hasGet; !s.NeedsMethod {
		listed = append([]string{cmp.Or(preferred, "GET")}, listed...)
	}
	s.Methods = nil
	for _, method := range listed {
		if method = strings.ToUpper(strings.TrimSpace(method)); !netrule.IsMethod(method) {
			return fmt.Errorf("%.20q is not an HTTP method", method)
		}
		if !slices.Contains(s.Methods, method) {
			s.Methods = append(s.Methods, method)
		}
	}
	return nil
}

func (m member) list() (items []string, err error) {
	if json.Unmarshal(m.value, &items) != nil {
		return nil, fault.New(fault.BadConfig, "%s is not a list of strings", m.key).Hint(`write "%s": ["a", "b"]`, m.key)
	}
	return items, nil
}

func (c *Config) expandAll(m member, s *source.Source) (map[string]string, error) {
	if string(m.value) == "null" {
		return nil, nil
	}
	members, err := parseObject(m.value)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", m.key, err)
	}
	values := map[string]string{}
	for _, inner := range members {
		if strings.ContainsAny(string(inner.value[:1]), "{[n") {
			return nil, fmt.Errorf("%s: %.40q is not a string or a number", m.key, inner.key)
		}
		if values[inner.key], err = c.expand(inner.text(), s, asIs); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// valueEncoder encodes a variable's value for its place after the text before. It also returns the parts of the value that a server
// might echo separately.
type valueEncoder func(before, value string) (written string, parts []string)

func asIs(_, value string) (string, []string) { return value, nil }

// inURL escapes a value, so that the server reads it exactly as it was set. A value that supplies the start of the URL, or
// whole parameters, is already part of a URL and is not escaped.
func inURL(before, value string) (string, []string) {
	_, query, inQuery := strings.Cut(before, "?")
	_, rest, _ := strings.Cut(before, "://")
	switch {
	case strings.Contains(query[strings.LastIndexByte(query, '&')+1:], "="):
		return url.QueryEscape(value), nil
	case inQuery:
		return value, longParts("?" + value)
	case strings.Contains(rest, "/"):
		return strings.ReplaceAll(url.PathEscape(value), "%2F", "/"), nil
	}
	return value, longParts(before + value)
}

// longParts returns the parts of a URL's path and query values that are long enough to be a key, and not a common word.
func longParts(address string) []string {
	const long = 16
	parsed, err := url.Parse(address)
	if err != nil {
		return nil
	}
	parts := strings.Split(parsed.Path, "/")
	for _, values := range parsed.Query() {
		parts = append(parts, values...)
	}
	return slices.DeleteFunc(parts, func(part string) bool { return len(part) < long })
}

// expand fills in each ${NAME}, and adds its value to the source's keys.
func (c *Config) expand(text string, s *source.Source, spell valueEncoder) (string, error) {
	var filled strings.Builder
	for {
		before, rest, found := strings.Cut(text, "${")
		if filled.WriteString(before); !found {
			return filled.String(), nil
		}
		name, after, closed := strings.Cut(rest, "}")
		if !closed || !textfile.IsVariable(name) {
			return "", fault.New(fault.BadConfig, "a ${ is not followed by a variable's name and }").Hint("write it like ${SEARCH_KEY}")
		}
		value := c.sourceVariable(name)
		if value == "" {
			return "", fault.New(fault.MissingKey, "%s is not set", name).Hint("set it in the environment or in %s", c.EnvironmentPath())
		}
		written, parts := spell(filled.String(), value)
		if len(value) >= MinSecret {
			s.Keys = append(append(s.Keys, value), parts...)
		}
		filled.WriteString(written)
		text = after
	}
}
