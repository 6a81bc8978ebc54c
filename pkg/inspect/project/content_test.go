package project

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func put(t testing.TB, path, text string) {
	t.Helper()
	_ = os.MkdirAll(filepath.Dir(path), 0o755)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

// untracked makes a tree of settings that hold no secret, which is the most work for a survey.
func untracked(t testing.TB, files int) string {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	text := strings.Repeat(`{"key": "task-3f786850e387550fdab836ed7e6d", "title": "an ordinary row of data, with words"}`+"\n", 20)
	for i := range files {
		put(t, fmt.Sprintf("%s/d%03d/f%d.json", root, i/20, i), text)
	}
	time.Sleep(30 * time.Millisecond) // a file that has only just changed is not cached
	return root
}

func surveyed(t testing.TB, g *Guard) Survey {
	t.Helper()
	found, err := g.Survey()
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestCacheSparesOnlyUnchangedFiles(t *testing.T) {
	root, cache := untracked(t, 60), t.TempDir()
	surveyed(t, &Guard{Root: root, Cache: cache})
	put(t, root+"/d000/f0.json", `{"password": "FAKE9fQ2xL7mB4vR8tZ1"}`)
	again := &Guard{Root: root, Cache: cache}
	if found := surveyed(t, again); !slices.Equal(found.Hide, []string{root + "/d000/f0.json"}) || again.clean.added != 0 {
		t.Errorf("it hides %q, and read %d clean files again", found.Hide, again.clean.added)
	}
}

func TestLookAgainInListedAndWatchedDirectories(t *testing.T) {
	root := untracked(t, 2*listedEntries)
	g := &Guard{Root: root, Watch: true}
	if surveyed(t, g); len(g.lookout.listed) == 0 || len(g.lookout.watched) == 0 {
		t.Fatalf("%d are listed and %d watched", len(g.lookout.listed), len(g.lookout.watched))
	}
	for i, path := range []string{"d000/.env", "d019/.env", "d019/new/deep/.env.local", "d019/new/deep/.env.local", "d000/new/.envrc", "d019/f399.json"} {
		value := fmt.Sprintf("FAKE-value-%d", i)
		put(t, filepath.Join(root, path), "API_KEY="+value+"\n")
		if err := g.LookAgain(); err != nil {
			t.Fatal(err)
		}
		if got := g.Learnt(); !slices.Equal(got, []string{value}) {
			t.Errorf("after writing %s it has learnt %q", path, got)
		}
	}
}

func BenchmarkSurvey(b *testing.B) {
	root, cache := untracked(b, 100_000), b.TempDir()
	watching := &Guard{Root: root, Cache: cache, Watch: true}
	surveyed(b, watching)
	for name, job := range map[string]func(){
		"first":  func() { surveyed(b, &Guard{Root: root}) },
		"cached": func() { surveyed(b, &Guard{Root: root, Cache: cache}) },
		"again":  func() { _ = watching.LookAgain() },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				job()
			}
		})
	}
}
