package config

import (
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spore/spore/pkg/protocol/source"
)

func TestSourcesFile(t *testing.T) {
	t.Setenv("SOURCE_KEY", "canary-key")
	const clean = "{\n\"s\": {\"url\": \"https://a.test/v1\", \"methods\": [\"post\", \"GET\"],\n\"query\": {\"n\": 5, \"k\": \"${SOURCE_KEY}\"}}}\n"
	const read = "https://a.test/v1 [GET POST] map[k:canary-key n:5] [canary-key]"
	for text, want := range map[string]string{
		clean: read,
		"\ufeff" + strings.ReplaceAll(clean, "\n", " \r\n"):                                                  read,
		`{"s": {"url": "https://a.test", "methods": ["PUT"]}}`:                                               "[PUT]",
		`{"s": {"url": "a.test/${SOURCE_KEY}"}}`:                                                             "sources.json:1: source s: it has no valid url",
		`{"s": {"url": "https://a.test", "header": {}}}`:                                                     "did you mean headers?",
		`{"s": {"url": "https://a.test", "paths": "/a"}}`:                                                    "paths is not a list",
		`{"s": {"url": "https://a.test/${SOURCE_KEY"}}`:                                                      "write it like ${SEARCH_KEY}",
		`{"s": {"url": "https://a.test", "headers": {"A": "x\ny: z"}}}`:                                      "a value of one line",
		`{"s": {"url": "https://a.test", "headers": {"X-Auth": "Bearer typed-in", "Accept": "text/plain"}}}`: "[typed-in]",
		`{"t": {}}`: `no source named "s"`,
	} {
		c := &Config{Dir: t.TempDir()}
		if err := os.WriteFile(c.SourcesPath(), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		sources, err := c.Sources([]string{"s"})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(sources[0].URL, sources[0].Methods, sources[0].Query, sources[0].Keys)
		}
		if !strings.Contains(got, want) || err != nil && strings.Contains(got, "canary") {
			t.Errorf("%s gave %s, want %s", text, got, want)
		}
	}
}

func TestAVariableArrivesAsItIsSet(t *testing.T) {
	const key = "Zm9v+Ab=&x#y%41/z ?;"
	t.Setenv("KEY", key)
	t.Setenv("WHOLE", "https://a.test/hooks/0123456789abcdefgh?v=1")
	t.Setenv("SIGNED", "v=1&sig=0123456789%2Babcdefgh")
	for address, want := range map[string]struct{ path, k, guarded string }{
		"https://a.test/p?a=b&k=${KEY}&c=d": {"/p", key, key},
		"https://a.test/p/${KEY}?k=1":       {"/p/" + key, "1", key},
		"${WHOLE}&k=${KEY}":                 {"/hooks/0123456789abcdefgh", key, "0123456789abcdefgh"},
		"https://a.test/p?${SIGNED}&k=1":    {"/p", "1", "0123456789+abcdefgh"},
		"https://a.test/p?key=typed+in&k=1": {"/p", "1", "typed in"},
	} {
		s := readOneSource(t, fmt.Sprintf(`{"url": %q}`, address))
		fetch, err := s.Request(source.Call{})
		sent, _ := url.Parse(fetch.URL)
		if err != nil || sent.Path != want.path || sent.Query().Get("k") != want.k || !slices.Contains(fetch.Keys, want.guarded) {
			t.Errorf("%s went as %s, guarding %q: %v", address, fetch.URL, fetch.Keys, err)
		}
	}
}

func TestABareCallIsAGetUnlessTheOwnerSays(t *testing.T) {
	for fields, want := range map[string]string{
		`"methods": ["DELETE", "get"]`:            "GET",
		`"method": "POST", "methods": ["DELETE"]`: "POST",
		`"methods": ["DELETE"]`:                   "needs --method",
	} {
		s := readOneSource(t, `{"url": "https://a.test", `+fields+`}`)
		fetch, err := s.Request(source.Call{})
		if err != nil {
			fetch.Method = err.Error()
		}
		if _, err := s.Request(source.Call{Method: "delete"}); err != nil || !strings.Contains(fetch.Method, want) {
			t.Errorf("%s: a bare call gave %s, and a DELETE %v", fields, fetch.Method, err)
		}
	}
}

func readOneSource(t *testing.T, text string) (s source.Source) {
	t.Helper()
	if err := new(Config).readSource(member{key: "s", value: []byte(text)}, &s); err != nil {
		t.Fatal(err)
	}
	return s
}
