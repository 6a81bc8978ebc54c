package mcpspec

import (
	"strings"
	"testing"
)

func TestShield(t *testing.T) {
	type values = map[string]string
	for name, test := range map[string]struct {
		server         Server
		bound, exposed string
	}{
		"bearer":         {Server{URL: "https://a.test/mcp", Headers: values{"Authorization": "Bearer hunter22"}}, "https://a.test hunter22", ""},
		"unnamed token":  {Server{URL: "http://a.test:81/", Headers: values{"X-Id": "0123456789abcdef01"}}, "http://a.test:81 0123456789abcdef01", ""},
		"login":          {Server{URL: "https://me:pw@a.test/"}, "https://a.test bWU6cHc=", ""},
		"plain header":   {Server{URL: "https://a.test/", Headers: values{"Accept": "application/json"}}, "", ""},
		"short key":      {Server{URL: "https://a.test/", Headers: values{"X-Key": "abc"}}, "", "the header X-Key"},
		"key in query":   {Server{URL: "https://a.test/?apiKey=abc"}, "", "its url"},
		"token in path":  {Server{URL: "https://a.test/s/0123456789abcdef01/mcp"}, "", "its url"},
		"variables":      {Server{Command: "s", Env: values{"DEBUG": "true", "DB": "db://u:p@h", "PASS": "1234"}}, "", "$DB $PASS"},
		"arguments":      {Server{Command: "s", Args: []string{"--token", "abc", "--api-key=abc", "db://u:p@h/d"}}, "", "argument 2 argument 3 argument 4"},
		"plain argument": {Server{Command: "npx", Args: []string{"-y", "@modelcontextprotocol/server-filesystem@1.2.3", "/srv"}}, "", ""},
	} {
		var bound string
		shielded, exposed := test.server.Shield(func(origin, value string) (string, bool) {
			if len(value) < 6 {
				return "", false
			}
			bound = origin + " " + value
			return PlaceholderPrefix, true
		})
		if bound != test.bound || strings.Join(exposed, " ") != test.exposed {
			t.Errorf("%s: bound %q and exposed %q", name, bound, exposed)
		}
		if _, value, ok := strings.Cut(bound, " "); ok && (shielded.Holds(value) || shielded.Holds("pw@")) {
			t.Errorf("%s: the credential is still in %+v", name, shielded)
		}
	}
}
