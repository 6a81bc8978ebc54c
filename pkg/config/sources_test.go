package config

import (
	"fmt"
	"os"
	"strings"
	"testing"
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
