package memory

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/recall"
)

type fixture struct {
	*Index
	t   rapid.TB
	dir string
}

func check(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFixture(t *testing.T) fixture {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	check(t, os.MkdirAll(filepath.Join(dir, Dir), 0o700))
	index, err := Open(filepath.Join(dir, "index"))
	check(t, err)
	t.Cleanup(index.Close)
	return fixture{index, t, dir}
}

func noPast(int64) ([]inspection.Said, error) { return nil, nil }

// write replaces a note, or removes it for no text, and updates the index.
func (f fixture) write(name, text string) {
	path := filepath.Join(f.dir, Dir, name)
	if check(f.t, os.WriteFile(path, []byte(text), 0o600)); text == "" {
		check(f.t, os.Remove(path))
	}
	_, err := f.Update(context.Background(), time.Hour, Look(f.dir), noPast)
	check(f.t, err)
}

func (f fixture) search(query string, limit int) []recall.Hit {
	hits, err := f.Search(query, limit, 0)
	check(f.t, err)
	return hits
}

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "40")
	os.Exit(m.Run())
}

func TestEditsGiveWhatARebuildWould(t *testing.T) {
	edited := newFixture(t)
	const words = "ant bee cat dog 猫犬 #"
	word := rapid.SampledFrom(append(strings.Fields(words), "\n", "\n\n", "\n\n"))
	sorted := func(f fixture) []recall.Hit {
		hits := f.search(words, 1000)
		slices.SortFunc(hits, func(a, b recall.Hit) int { return strings.Compare(a.Text, b.Text) })
		return hits
	}
	rapid.Check(t, func(r *rapid.T) {
		text := strings.Join(rapid.SliceOfN(word, 0, 30).Draw(r, "words"), " ")
		rebuilt := newFixture(t)
		edited.write("a.md", text)
		rebuilt.write("a.md", text)
		if got, want := sorted(edited), sorted(rebuilt); !reflect.DeepEqual(got, want) {
			r.Fatalf("got %#v, want %#v", got, want)
		}
	})
}

func TestAnyTextIsAQueryAndFindsItself(t *testing.T) {
	f := newFixture(t)
	rapid.Check(t, func(r *rapid.T) {
		text := strings.NewReplacer("\x00", "", "\n", "", "\r", "").Replace(rapid.StringN(1, 60, -1).Draw(r, "text"))
		f.write("_", "x "+text)
		f.search(string(rapid.SliceOf(rapid.Byte()).Draw(r, "bytes")), 5)
		if hits := f.search(text, 5); len(f.words.terms(text)) > 0 && len(hits) != 1 {
			r.Fatalf("%q has %d hits", text, len(hits))
		}
	})
}

func TestSplitStopsPastTheLimit(t *testing.T) {
	if got := len(split(slices.Repeat([]string{"a", ""}, 3*maxFilePassages))); got != maxFilePassages+1 {
		t.Errorf("%d passages", got)
	}
}

func TestSplitLosesNothing(t *testing.T) {
	long := strings.Repeat("字", 500) + " " + strings.Repeat("word ", 300)
	got := split([]string{"# Alone", "## Servers", "", "one", "two", "", long, "# Last"})
	want := []passage{{1, "# Alone"}, {4, "## Servers\none\ntwo"}}
	if !slices.Equal(got[:2], want) || got[len(got)-1] != (passage{8, "# Last"}) {
		t.Fatalf("got %v", got)
	}
	var joined string
	for _, p := range got[2 : len(got)-1] {
		body := strings.TrimPrefix(p.text, "## Servers\n")
		if joined += body; len(body) > maxPassage || p.line != 7 {
			t.Errorf("%d bytes at line %d", len(body), p.line)
		}
	}
	if squeeze := strings.NewReplacer(" ", "", "\n", "").Replace; squeeze(joined) != squeeze(long) {
		t.Error("the long line did not survive")
	}
}

func TestCommonTermsStillFindAndRareOnesWin(t *testing.T) {
	f := newFixture(t)
	text := "common zebra\n\nusual common\n\n"
	var rest strings.Builder
	for i := range maxPostings + 1 {
		fmt.Fprintf(&rest, "common n%d\n\nusual m%d\n\n", i, i)
	}
	f.write("_", text+rest.String())
	for query, want := range map[string]string{"zebra common": "common zebra", "common usual": "usual common", "common": fmt.Sprint("common n", maxPostings)} {
		if hits := f.search(query, 1); len(hits) != 1 || hits[0].Text != want {
			t.Errorf("%q gives %v", query, hits)
		}
	}
}

func TestAnUpdateThatRunsOutOfTimeSaysSoAndIsResumed(t *testing.T) {
	f := newFixture(t)
	check(t, os.WriteFile(filepath.Join(f.dir, Dir, "a.md"), []byte("heron"), 0o600))
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	if _, err := f.Update(ended, time.Hour, Look(f.dir), noPast); err == nil || len(f.search("heron", 5)) != 0 {
		t.Fatal("a cancelled update went on")
	}
	if problems, err := f.Update(context.Background(), 0, Look(f.dir), noPast); err != nil || !slices.Contains(problems, unfinished) {
		t.Fatal(problems, err)
	}
	if f.write("b.md", "stork"); len(f.search("heron stork", 5)) != 2 {
		t.Error("a note is missing")
	}
}

func TestACommentInCodeIsNoHeading(t *testing.T) {
	for _, code := range []string{"```sh\n# build\n```", "~~~\n```\n# build\n~~~", "````\n```\n# build\n```\n````", "    # build", "- ```\n  # build\n  ```", "```a```"} {
		got := split(strings.Split("# Deploy\n"+code+"\n\nafter\n# Next\nlast", "\n"))
		if len(got) != 3 || got[1].text != "# Deploy\nafter" || got[2].text != "# Next\nlast" {
			t.Errorf("%q gives %v", code, got)
		}
	}
}

func TestAnEncodingIsNeverGuessedAt(t *testing.T) {
	f := newFixture(t)
	f.write("latin.md", "Le caf\xe9 ferme \xe0 midi, ☕.")
	f.write("wide.md", "\xff\xfec\x00a\x00f\x00\xe9\x00")
	f.write("koi8.md", "\xd0\xd2\xc9\xd7\xc5\xd4 cafe")
	skipped, err := f.Skipped()
	if hits := f.search("café", 5); err != nil || len(hits) != 1 || hits[0].Text != "café" || len(skipped) != 2 {
		t.Error(hits, skipped, err)
	}
}

func TestARejectedPassageHoldsUpNoOther(t *testing.T) {
	for _, c := range []struct {
		bad, named      string
		searches, found int
	}{{"note 40.", "data/memory/a.md:81, which", 1, 99}, {"note", "data/memory/a.md:1, ", 5, 0}} {
		f, calls := newFixture(t), 0
		var text strings.Builder
		for i := range 100 {
			fmt.Fprintf(&text, "note %d.\n\n", i)
		}
		f.write("a.md", text.String())
		v := Vectors{Model: "m", Embed: func(_ context.Context, texts []string) (vectors [][]float32, err error) {
			if calls++; strings.Contains(strings.Join(texts, ""), c.bad) {
				return nil, fault.New(fault.ProviderError, "HTTP 400")
			}
			return slices.Repeat([][]float32{{1}}, len(texts)), nil
		}}
		for i := range c.searches {
			calls = 0
			if _, err := f.Nearest(t.Context(), v, "query", 200, 0); calls > 1+maxCalls || i == 0 && !strings.Contains(fmt.Sprint(err), c.named) {
				t.Errorf("%q: %d calls, %v", c.bad, calls, err)
			}
		}
		f.write("b.md", "later")
		calls = 0
		if hits, err := f.Nearest(t.Context(), v, "query", 200, 0); err != nil || len(hits) != c.found+1 || calls != 2 {
			t.Errorf("%q: then %d hits in %d calls, %v", c.bad, len(hits), calls, err)
		}
	}
}

func FuzzNote(f *testing.F) {
	f.Add("# Ports\n\nStaging uses 8443.\r\n- 猫犬\n```\ncode\n```\n")
	f.Add("\xff\xfea\x00")
	f.Fuzz(func(t *testing.T, note string) {
		lines, err := textfile.Lines(fault.Usage, "note.md", []byte(note))
		if err != nil {
			return
		}
		for _, p := range split(lines) {
			if p.line < 1 || p.line > len(lines) || !utf8.ValidString(p.text) {
				t.Fatalf("it gives %+v", p)
			}
			for _, term := range (analyser{}).terms(p.text) {
				if term == "" || strings.ContainsAny(term, " \"\n") { // the index joins them with spaces, and a query quotes them
					t.Fatalf("%q has the term %q", p.text, term)
				}
			}
		}
	})
}
