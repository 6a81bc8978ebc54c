package plugin

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
)

func write(t testing.TB, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func newStore(t testing.TB) Store {
	return Store{&config.Config{Dir: t.TempDir(), StateDir: t.TempDir()}}
}

// allowed gives a store with the plugin p, of that many files besides its manifest.
func allowed(t testing.TB, files int) Store {
	s := newStore(t)
	write(t, s.installed("p/plugin.json"), `{"description": "A test."}`)
	for i := range files {
		write(t, s.installed(fmt.Sprintf("p/lib/%d", i)), strings.Repeat("x", 10_000))
	}
	if _, err := s.Allow("p", nil); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestEveryKindOfChangeIsRefused(t *testing.T) {
	for name, change := range map[string]func(file string) error{
		"added":      func(file string) error { return os.WriteFile(file+"b", nil, 0o644) },
		"removed":    os.Remove,
		"renamed":    func(file string) error { return os.Rename(file, file+"b") },
		"executable": func(file string) error { return os.Chmod(file, 0o755) },
		"emptied":    func(file string) error { return os.Truncate(file, 0) },
		"linked":     func(file string) error { return os.Symlink("0", file+"b") },
	} {
		s := allowed(t, 1)
		before, err := s.Use("p")
		if err != nil {
			t.Fatal(err)
		}
		if err := change(s.installed("p/lib/0")); err != nil {
			t.Fatal(err)
		}
		if _, err := s.Use("p"); !fault.Is(err, fault.PluginChanged) {
			t.Errorf("%s: got %v", name, err)
		}
		if text, _ := before.Read("lib/0"); len(text) != 10_000 {
			t.Errorf("%s: the allowed copy has changed too", name)
		}
	}
}

func TestLeaveForAShippedPluginDoesNotPassToItsNamesake(t *testing.T) {
	s := newStore(t)
	if _, err := s.Allow("brave", nil); err != nil {
		t.Fatal(err)
	}
	write(t, s.installed("brave/plugin.json"), `{"description": "Another."}`)
	if _, err := s.Use("brave"); !fault.Is(err, fault.PluginChanged) {
		t.Errorf("got %v", err)
	}
}

func TestBraveSendsItsKeyInAHeader(t *testing.T) {
	t.Setenv("BRAVE_API_KEY", "a-dummy-key")
	s := newStore(t)
	p, err := s.Open("brave")
	if err != nil {
		t.Fatal(err)
	}
	source, err := s.Config.PluginSource(p.Sources[0])
	if err != nil || source.Headers["X-Subscription-Token"] != "a-dummy-key" || len(source.Keys) != 1 {
		t.Errorf("got %+v, %v", source, err)
	}
}

func TestBadManifests(t *testing.T) {
	for fields, want := range map[string]string{
		`"program": {}`:                      `plugin.json:2: program: unknown key; did you mean`,
		`"programs": {"A": "/bin/sh"}`:       "not a path within the plugin",
		`"programs": {"A": "absent"}`:        "no such file",
		`"reference": "../secrets.json"`:     "not a path within the plugin",
		`"env": {"https_proxy": "x"}`:        "the sandbox sets",
		`"env": {"A B": "x"}`:                "not the name of a variable",
		`"env": {"A": "{settings.b}"}`:       `uses the setting "b"`,
		`"settings": {"a": "number"}`:        `has the kind "number"`,
		`"sources": {"s": {"url": "ftp:x"}}`: "no valid url",
		`"description": "Again."`:            "set twice",
	} {
		dir := t.TempDir()
		write(t, filepath.Join(dir, ManifestFile), "{\"description\": \"A test.\",\n"+fields+"}")
		if _, err := newStore(t).Add(dir, "p", false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", fields, err, want)
		}
	}
}

func BenchmarkUse(b *testing.B) {
	for _, files := range []int{10, 1000} {
		s := allowed(b, files)
		b.Run(fmt.Sprint(files, " files"), func(b *testing.B) {
			for b.Loop() {
				if _, err := s.Use("p"); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
