package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spore/spore/pkg/inspect/memory"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/testscript/mockprovider"
)

func init() {
	register(row{"recall", nil, recallTime}, row{"push", nil, pushTime})
}

const (
	noteFiles, notePassages = 200, 500
	passageWords            = 40
	queryWords              = 8
)

// prose draws words from a vocabulary of 50,000 with Zipf's law, so that a query has common words as well as rare ones.
type prose struct{ ranks *rand.Zipf }

func newProse() prose { return prose{rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 10, 50_000)} }

func (p prose) words(n int) string {
	words := make([]string, n)
	for i := range words {
		words[i] = "w" + strconv.FormatUint(p.ranks.Uint64(), 10)
	}
	return strings.Join(words, " ")
}

// remembering returns a spore with 100,000 passages in its index, and the path of that.
func (b *bench) remembering(text prose) (*agent, string, error) {
	a, err := b.sporeWith("memory: bm25\npush: 5\npull: 20")
	const home = ".spore/one"
	for file := 0; file < noteFiles && err == nil; file++ {
		var content strings.Builder
		for range notePassages {
			content.WriteString(text.words(passageWords) + "\n\n")
		}
		err = a.writeFile(fmt.Sprintf("%s/%s/%d.md", home, memory.Dir, file), content.String())
	}
	if err != nil {
		return nil, "", err
	}
	dir, err := filepath.EvalSymlinks(filepath.Join(a.home, home))
	if err != nil {
		return nil, "", err
	}
	path := filepath.Join(dir, workspace.MemoryIndex)
	return a, path, withIndex(path, func(*memory.Index) error { return nil })
}

// withIndex does what a runner does before a search.
func withIndex(path string, use func(*memory.Index) error) error {
	index, err := memory.Open(path)
	if err != nil {
		return err
	}
	defer index.Close()
	if _, err := index.Update(context.Background(), time.Hour, memory.Look(filepath.Dir(path)), func(int64) ([]inspection.Said, error) { return nil, nil }); err != nil {
		return err
	}
	return use(index)
}

func recallTime(b *bench) ([]result, error) {
	text := newProse()
	_, path, err := b.remembering(text)
	if err != nil {
		return nil, err
	}
	m, err := interleave(b.runs, func() (float64, error) {
		start := time.Now()
		err := withIndex(path, func(index *memory.Index) error {
			hits, err := index.Search(text.words(queryWords), 20, 0)
			if err == nil && len(hits) != 20 {
				err = fmt.Errorf("the search had %d hits", len(hits))
			}
			return err
		})
		return millis(time.Since(start)), err
	})
	if err != nil {
		return nil, err
	}
	return []result{{work: "open and search 100,000 passages", unit: "ms", ours: m[0], target: under(20)}}, nil
}

func pushTime(b *bench) ([]result, error) {
	text := newProse()
	full, _, err := b.remembering(text)
	if err != nil {
		return nil, err
	}
	none, err := b.sporeWith("")
	if err != nil {
		return nil, err
	}
	firstRequest := func(a *agent) sample {
		return func() (float64, error) {
			pushed := false
			j := job{observe: func(r *mockprovider.Request) { pushed = strings.Contains(r.Last().Text, memory.Dir) }}
			if a == none {
				j.filler = text.words(5 * passageWords) // so that both contexts grow alike
			}
			a.prepare = always(b.verb("send", "one", text.words(queryWords))...)
			if err := a.turn(&j); err != nil {
				return 0, err
			}
			if pushed != (a == full) {
				return 0, errors.New("hits were not pushed to the spore with a memory, and to it alone")
			}
			return millis(j.arrived[0].Sub(j.start)), nil
		}
	}
	m, err := interleave(b.runs, firstRequest(full), firstRequest(none))
	if err != nil {
		return nil, err
	}
	return []result{{"first request with 100,000 passages", "ms", m[0], "none", m[1], atMostMore(5)}}, nil
}
