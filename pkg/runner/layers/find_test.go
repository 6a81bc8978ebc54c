package layers

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spore/spore/pkg/config/devtools"
)

func TestACredentialIsFoundAmongRememberedDirectories(t *testing.T) {
	cache, layer := devtools.Cache{Name: "MAVEN_REPOSITORY", Path: t.TempDir()}, filepath.Join(t.TempDir(), "layer")
	write := func(name, text string) {
		path := filepath.Join(cache.Path, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	for i := range 40 {
		write(fmt.Sprintf("org/a%d/a.lastUpdated", i), "harmless")
	}
	time.Sleep(30 * time.Millisecond) // a directory that has only just changed is not remembered
	if err := cover(layer, cache); err != nil {
		t.Fatal(err)
	}
	changed := []string{"org/a1/a.lastUpdated", "org/a2/b.lastUpdated", "org/a3/new/resolver-status.properties"}
	for _, name := range changed {
		write(name, "https://ada:hunter22@maven.test/")
	}
	if err := cover(layer, cache); err != nil {
		t.Fatal(err)
	}
	for _, name := range changed {
		if shown, err := os.ReadFile(filepath.Join(layer, name)); err != nil || strings.Contains(string(shown), "hunter22") {
			t.Errorf("%s is shown as %q (%v)", name, shown, err)
		}
	}
}
