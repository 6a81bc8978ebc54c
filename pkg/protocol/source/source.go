// Package source turns an agent's call to a named endpoint into a request that carries the machine's keys.
//
//	fetch, err := search.Request(source.Call{Params: url.Values{"q": {"ferns"}}})
//
// The agent chooses only what the source leaves open: parameters, a method and a path from its lists, and a body.
package source

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
)

// What $SPORE_SOURCE asks the runner.
const (
	// MethodList gives the run's Offers.
	MethodList = "source.list"
	// MethodCall takes a Call and two pipes, for its body and for the reply's, and gives the reply's status.
	MethodCall = "source.call"
)

// MaxBody is the limit on the body of a call.
const MaxBody = 4 << 20

// Source is one entry of sources.json, with its variables filled in.
type Source struct {
	Offer
	URL     *url.URL
	Query   map[string]string
	Headers map[string]string
	// Keys are the secret values: those of its variables, and of any field that is named like a credential.
	Keys []string
}

// Offer is all that an agent learns of a source.
type Offer struct {
	Name string `json:"name"`
	// Methods begins with the default, unless NeedsMethod says that there is none.
	Methods     []string `json:"methods"`
	NeedsMethod bool     `json:"needsMethod,omitempty"`
	// Paths are patterns for what may follow the URL: * stays within a segment, and ** is any number of them.
	Paths []string `json:"paths,omitempty"`
	// Requires names the parameters that every call must have.
	Requires []string `json:"requires,omitempty"`
	// Pinned maps a parameter to the only values that it may have.
	Pinned map[string][]string `json:"pinned,omitempty"`
}

// Call is what an agent asks of a source.
type Call struct {
	Source string     `json:"source"`
	Method string     `json:"method,omitempty"`
	Path   string     `json:"path,omitempty"`
	Params url.Values `json:"params,omitempty"`
	Body   []byte     `json:"-"`
}

// Request checks a call, and completes it.
func (s Source) Request(call Call) (protocol.Fetch, error) {
	fetch := protocol.Fetch{
		Source: s.Name, Method: cmp.Or(strings.ToUpper(call.Method), s.Methods[0]),
		Header: map[string]string{}, Body: call.Body, Keys: s.Keys,
	}
	if s.NeedsMethod && call.Method == "" {
		return fetch, s.deny("does not take GET, so it needs --method").Hint("use %s", strings.Join(s.Methods, " or "))
	}
	if !slices.Contains(s.Methods, fetch.Method) {
		return fetch, s.deny("does not take the method %.20q", call.Method).Hint("use %s", strings.Join(s.Methods, " or "))
	}
	if len(call.Body) > MaxBody {
		return fetch, fault.New(fault.TooLarge, "the body of a call to a source is at most %d MB", MaxBody>>20)
	}
	address := *s.URL
	if call.Path != "" || len(s.Paths) > 0 {
		if !s.allowsPath(call.Path) {
			return fetch, s.deny("does not take the path %.200q", call.Path).Hint("its paths are [%s]", strings.Join(s.Paths, ", "))
		}
		if call.Path != "" {
			address.Path, address.RawPath = strings.TrimSuffix(address.Path, "/")+"/"+strings.TrimPrefix(call.Path, "/"), ""
		}
	}
	query, err := s.query(call.Params)
	address.RawQuery = query.Encode()
	fetch.URL = address.String()
	maps.Copy(fetch.Header, s.Headers)
	if json.Valid(call.Body) && !slices.ContainsFunc(slices.Collect(maps.Keys(s.Headers)), isContentType) {
		fetch.Header["Content-Type"] = "application/json"
	}
	return fetch, err
}

func isContentType(name string) bool { return strings.EqualFold(name, "Content-Type") }

func (s Source) deny(format string, args ...any) *fault.Error {
	return fault.New(fault.Denied, "source %s "+format, append([]any{s.Name}, args...)...)
}

func (s Source) query(params url.Values) (url.Values, error) {
	query := s.URL.Query()
	for name, value := range s.Query {
		query.Set(name, value)
	}
	closed := slices.AppendSeq(slices.Collect(maps.Keys(query)), maps.Keys(s.Pinned))
	for name, values := range params {
		allowed, pinned := s.Pinned[name]
		if query.Has(name) || !pinned && slices.ContainsFunc(closed, func(other string) bool { return alike(name, other) }) {
			return nil, s.deny("does not take the parameter %.40q", name)
		}
		for _, value := range values {
			if pinned && !slices.Contains(allowed, value) {
				return nil, s.deny("does not take %.80q for %s", value, name).Hint("choose from [%s]", strings.Join(allowed, ", "))
			}
		}
	}
	maps.Copy(query, params)
	for name, allowed := range s.Pinned {
		if len(query[name]) == 0 && len(allowed) == 1 {
			query.Set(name, allowed[0])
		} else if len(query[name]) == 0 {
			return nil, s.deny("needs --%s", name).Hint("choose from [%s]", strings.Join(allowed, ", "))
		}
	}
	for _, name := range s.Requires {
		if len(query[name]) == 0 {
			return nil, s.deny("needs --%s", name)
		}
	}
	return query, nil
}

// alike reports whether a server might read name as other, as many do with Team or team[].
func alike(name, other string) bool {
	bare := func(text string) string {
		text, _, _ = strings.Cut(text, "[")
		return strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsDigit(r) {
				return unicode.ToLower(r)
			}
			return -1
		}, text)
	}
	return bare(name) == bare(other)
}

func (s Source) allowsPath(text string) bool {
	const longest = 2048
	segments := strings.Split(strings.TrimPrefix(text, "/"), "/")
	// Servers differ on what these mean, and some would go outside the path that was checked.
	if len(text) > longest || strings.ContainsAny(text, `\%;?#`) || strings.ContainsFunc(text, unicode.IsControl) ||
		strings.Contains(text, "//") || slices.Contains(segments, ".") || slices.Contains(segments, "..") {
		return false
	}
	return slices.ContainsFunc(s.Paths, func(pattern string) bool {
		return matches(strings.Split(strings.TrimPrefix(pattern, "/"), "/"), segments)
	})
}

func matches(pattern, segments []string) bool {
	// reached[n] says that the pattern so far can take exactly n segments.
	reached := make([]bool, len(segments)+1)
	reached[0] = true
	for _, part := range pattern {
		next := make([]bool, len(reached))
		for n := range next {
			if part == "**" {
				next[n] = reached[n] || n > 0 && next[n-1]
			} else if n > 0 && reached[n-1] && (segments[n-1] != "" || part == "") {
				next[n], _ = path.Match(part, segments[n-1])
			}
		}
		reached = next
	}
	return reached[len(segments)]
}
