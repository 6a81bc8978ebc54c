package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
)

// loadFrom reads the given files, in a process that has no provider's key.
func loadFrom(t *testing.T, settings, environment string) (*Config, error) {
	t.Helper()
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	c, err := Locate()
	succeed(t, err)
	for _, name := range c.KeyNames() {
		t.Setenv(name, "")
	}
	succeed(t, os.MkdirAll(c.Dir, 0o700))
	succeed(t, os.WriteFile(c.Path(), []byte(settings), 0o600))
	succeed(t, os.WriteFile(c.EnvironmentPath(), []byte(environment), 0o600))
	return Load()
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSettingsAsPeopleWriteThem(t *testing.T) {
	c, err := loadFrom(t, "\ufeff{\r\n\"home\": \"~/s\", \"contain\": false, \"turns\": \"3\",\r\n\"spendPerDay\": 1E-1}", "")
	succeed(t, err)
	if c.Home != os.Getenv("HOME")+"/s" || c.Contain || c.Turns != 3 || c.SpendPerDay != 100_000 || c.SpendPerMonth != 0 || c.LargestFile != 1<<30 {
		t.Errorf("got %+v", c)
	}
}

func TestNoSlipSilentlyLiftsALimit(t *testing.T) {
	for text, want := range map[string]string{
		`{"spendPerMonth": null}`:                   `config.json:1: spendPerMonth: null is not a limit; give one, or run spore config rm spendPerMonth`,
		"{\n\"spendPerday\": 5}":                    `config.json:2: unknown setting "spendPerday"; did you mean spendPerDay?`,
		`{"spendPerDay": 5, "spendPerDay": 50}`:     "set twice",
		`{"spendPerDay": 0}`:                        "zero is ambiguous",
		`{"spendPerDay": "1,000"}`:                  "not an amount",
		"{\n\"turns\": 2,\n}":                       "config.json:3: ",
		`[]`:                                        "not an object",
		`{"home": "here"}`:                          "not an absolute path",
		`{"prices": {"openai/m": {"input": 1}}}`:    "needs both input and output",
		`{"providers": {"lab": {"uri": "x"}}}`:      "did you mean url?",
		`{"providers": {"lab": {"api": "chat"}}}`:   "needs an api",
		`{"providers": {"openai": {"url": "h:1"}}}`: "not an http or https address",
	} {
		if _, err := loadFrom(t, text, ""); !fault.Is(err, fault.BadConfig) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestEnvironmentFile(t *testing.T) {
	c, err := loadFrom(t, "", "\ufeff# keys\r\nexport T_A = \"a b\" # c\r\n\r\nT_B=old\r\nT_B='x#$y=' \r\nT_C=file\r\n")
	succeed(t, err)
	t.Setenv("T_C", "process")
	succeed(t, c.SetEnv("T_D", `q"\ #`))
	c, err = Load()
	succeed(t, err)
	got := []string{c.Env("T_A"), c.Env("T_B"), c.Env("T_C"), c.Env("T_D"), os.Getenv("T_A")}
	if !slices.Equal(got, []string{"a b", "x#$y=", "process", `q"\ #`, ""}) {
		t.Errorf("got %q", got)
	}
	for _, line := range []string{"sk-hush", "A: sk-hush", `A="sk-hush`, "sk-hush=="} {
		if _, err := loadFrom(t, "", "\n"+line); err == nil || !strings.Contains(err.Error(), "environment:2:") || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

func TestRoutes(t *testing.T) {
	c, err := loadFrom(t, `{"providers": {
		"near": {"api": "chat", "url": "http://[::1]:1/v1/chat/completions"},
		"far-away": {"api": "messages", "url": "https://127.0.0.1.example/v1/"},
		"gratis": {"api": "chat", "url": "https://example.com", "free": true},
		"groq": {"url": "http://127.0.0.1:2"}},
		"prices": {"near/m": {"input": 2, "output": 10, "window": "8k"}}}`, "ANTHROPIC_API_SK=sk-dummy\n")
	succeed(t, err)
	for model, want := range map[string]string{
		"anthropic/x/y:z": "x/y:z messages https://api.anthropic.com/v1 sk-dummy true",
		"near/m":          "m chat http://[::1]:1/v1  false",
		"near/other":      "other chat http://[::1]:1/v1  true",
		"gratis/m":        "m chat https://example.com  false",
		"groq/m":          "m chat http://127.0.0.1:2  true",
		"llama.cpp/m":     "m chat http://127.0.0.1:8080/v1  false",
	} {
		r, err := c.Route(model, "")
		if got := fmt.Sprintf("%s %s %s %s %v", r.ID, r.API, r.URL, r.Key, r.Price.Unpriced); err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", model, got, err, want)
		}
	}
	if p, _ := c.Price("near/m"); p.Input != 2e6 || p.Output != 10e6 || p.CacheRead != 2e6 || p.Window != 8000 {
		t.Errorf("got %+v", p)
	}
	for model, variable := range map[string]string{"openai/m": "OPENAI_API_KEY", "far-away/m": "FAR_AWAY_API_KEY"} {
		if _, err := c.Route(model, ""); !fault.Is(err, fault.MissingKey) || !strings.Contains(err.Error(), variable) {
			t.Errorf("%s: got %v", model, err)
		}
	}
}

func TestEveryPaidPresetHasAPricedUsualModel(t *testing.T) {
	c, err := loadFrom(t, "", "")
	succeed(t, err)
	for _, provider := range presets() {
		if p, err := c.Price(provider.UsualModel()); !provider.Free && (err != nil || p.Unpriced || p.Input == 0) {
			t.Errorf("%s: got %+v, %v", provider.Name, p, err)
		}
	}
}

func TestAScriptIsNoWayOutOfTheWorkspace(t *testing.T) {
	c, err := loadFrom(t, "", "")
	succeed(t, err)
	dir, outside := t.TempDir(), filepath.Join(t.TempDir(), "replies")
	succeed(t, os.WriteFile(outside, []byte(`{"text": "hello"}`), 0o600))
	succeed(t, os.Symlink(outside, filepath.Join(dir, "link")))
	if r, err := c.Route("script/"+outside, dir); err != nil || r.API != protocol.Script || r.Script != `{"text": "hello"}` {
		t.Errorf("got %+v, %v", r, err)
	}
	for _, model := range []string{"script/link", "script/" + dir + "/link"} {
		if _, err := c.Route(model, dir); err == nil {
			t.Errorf("%s was followed", model)
		}
	}
}

func TestNoKeyIsPassedIn(t *testing.T) {
	c, err := loadFrom(t, "", "OPENAI_API_KEY=sk-dummy-key\nT_COPY=Bearer sk-dummy-key\nT_PLAIN=1\n")
	succeed(t, err)
	if got, err := c.PassEnv([]string{"T_PLAIN", "T_UNSET"}); err != nil || !slices.Equal(got, []string{"T_PLAIN=1"}) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, name := range []string{"OPENAI_API_KEY", "GROQ_API_SK", "T_COPY"} {
		if _, err := c.PassEnv([]string{name}); !fault.Is(err, fault.Denied) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestConcurrentWritersLoseNothing(t *testing.T) {
	_, err := loadFrom(t, "", "")
	succeed(t, err)
	const writers = 16
	var all sync.WaitGroup
	for i := range writers {
		all.Go(func() {
			c, err := Load()
			if err == nil {
				err = c.AddProvider(Provider{Name: fmt.Sprint("p", i), API: protocol.Chat, URL: "http://127.0.0.1:1"})
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	c, err := Load()
	succeed(t, err)
	if len(c.added) != writers {
		t.Errorf("%d of %d providers were kept", len(c.added), writers)
	}
}

func BenchmarkLoadAndRoute(b *testing.B) {
	b.Setenv("HOME", b.TempDir())
	b.Setenv("XDG_CONFIG_HOME", "")
	c, _ := Locate()
	if c.AddProvider(Provider{Name: "lab", API: protocol.Chat, URL: "http://127.0.0.1:1"}) != nil || c.SetEnv("LAB_API_KEY", "dummy") != nil {
		b.Fatal("cannot write the configuration")
	}
	for b.Loop() {
		c, err := Load()
		if err == nil {
			_, err = c.Route("lab/m", "")
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
