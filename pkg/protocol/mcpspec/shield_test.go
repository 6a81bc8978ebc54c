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
		"string header":  {Server{URL: "https://a.test/", Headers: values{"X-Db": "Host=db;Pwd=abc"}}, "https://a.test Host=db;Pwd=abc", ""},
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

func TestACredentialIsFoundAnywhereInAnArgument(t *testing.T) {
	const placeholder = PlaceholderPrefix + "0123456789abcdef"
	for want, args := range map[int][]string{
		1: {
			"Server=db;User Id=sa;Password=hunter2", "--dsn=Driver={x};UID=sa;PWD={a;b}", "host=db user=sa password = 'a b'",
			"jdbc:sqlserver://db:1433;user=sa;password=abc", "postgres://db/app?ssl=1&password=abc", "--url=postgres://sa:abc@db/app",
			"jdbc:mysql://sa:a/b@db", "mongodb://sa:abc@one:1,two:2/app", "redis://:abc@db", "https://abc@db/", "sa:abc@tcp(db)/app",
			"sa:abc@10.0.0.1", "jdbc:oracle:thin:scott/tiger@db:1521:app", "scott/tiger@db", "db:6379,password=abc",
			`{"db": {"user":"sa","password":"abc"}}`, "Authorization:Bearer abc", "X-Key: abc", "serve --password abc",
			"Token=" + placeholder + ";Password=abc",
		},
		0: {
			"Server=db;Database=app;User Id=sa", "postgres://db:5432/app?ssl=1", "https://auth.example.com:8443/mcp", "mcp/session-server:latest",
			"npm:server@1.2.3", "--package=@scope/server@next", "example.com/a/b@main", "server@latest", "https://example.com/@me", "/srv/me@work",
			"Server=db;Password=" + placeholder, "postgres://sa:" + placeholder + "@db", "Authorization: Bearer " + placeholder, placeholder,
		},
	} {
		for _, arg := range args {
			if _, exposed := (Server{Command: "s", Args: []string{arg}}).Shield(nil); len(exposed) != want {
				t.Errorf("%s exposes %v", arg, exposed)
			}
		}
	}
}
