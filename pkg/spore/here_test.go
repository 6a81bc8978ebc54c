package spore_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spore/spore/pkg/definition"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/workspace"
)

func TestAThreadFollowsItsLeadButForTheModel(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(home, "config"))
	t.Setenv("XDG_STATE_HOME", filepath.Join(home, "state"))
	host, err := spore.Open()
	check(err)
	lead, err := host.Here(t.TempDir(), spore.HereOptions{Model: "openai/one"})
	check(err)
	thread, err := host.NewThread(lead.Name)
	check(err)
	if threads, _ := host.Threads(lead.Name); thread.Dir != lead.Dir || !slices.Equal(threads, []string{thread.Name}) {
		t.Errorf("the thread is %+v, and the list %v", thread, threads)
	}

	path := func(name string) string { return filepath.Join(host.Config.Home, name, workspace.Definition) }
	text, err := os.ReadFile(path(lead.Name))
	check(err)
	check(os.WriteFile(path(lead.Name), []byte(strings.Replace(string(text), "openai/one", "openai/two\nhide: [x]", 1)), 0o644))
	check(host.RefreshThread(thread.Name))
	def, err := definition.Load(path(thread.Name))
	check(err)
	if def.Name != thread.Name || def.Model != "openai/one" || !slices.Equal(def.Hide, []string{"x"}) {
		t.Errorf("the thread has the name %s and the model %s, and hides %v", def.Name, def.Model, def.Hide)
	}
}
