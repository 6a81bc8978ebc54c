package memory

import (
	"context"
	"flag"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/recall"
)

var (
	embeddingURL   = flag.String("embedding-url", "", "the base URL of a server that has /embeddings and needs no key")
	embeddingModel = flag.String("embedding-model", "all-MiniLM-L6-v2", "the model to ask that server for")
)

func TestQuality(t *testing.T) {
	measureQuality(t, func(f fixture, query string) []recall.Hit { return f.search(query, 5) })
}

func TestQualityWithVectors(t *testing.T) {
	if *embeddingURL == "" {
		t.Skip("it needs a real model: give -embedding-url")
	}
	route := protocol.Route{Model: *embeddingModel, ID: *embeddingModel, API: protocol.Chat, URL: *embeddingURL}
	vectors := Vectors{Model: route.Model, Embed: func(ctx context.Context, texts []string) ([][]float32, error) {
		embedded, _, err := llm.Embed(ctx, http.DefaultClient, route, texts)
		return embedded, err
	}}
	measureQuality(t, func(f fixture, query string) []recall.Hit {
		const depth = 20 // as a turn searches for five hits
		near, err := f.Nearest(t.Context(), vectors, query, depth, 0)
		check(t, err)
		return Fuse(5, f.search(query, depth), near)
	})
}

// measureQuality prints its figures under -v. The queries by meaning share few words with their notes, and so have no floor.
func measureQuality(t *testing.T, search func(f fixture, query string) []recall.Hit) {
	t.Helper()
	f := newFixture(t)
	notes, err := os.ReadFile("testdata/notes.md")
	check(t, err)
	f.write("notes.md", string(notes))
	queries, err := os.ReadFile("testdata/queries.tsv")
	check(t, err)
	asked, first, topFive := map[string]int{}, map[string]int{}, map[string]int{}
	for line := range strings.Lines(string(queries)) {
		if line[0] == '#' {
			continue
		}
		fields := strings.Split(strings.TrimSpace(line), "\t")
		kind := fields[0]
		rank := slices.IndexFunc(search(f, fields[1]), func(hit recall.Hit) bool { return strings.Contains(hit.Text, fields[2]) })
		if asked[kind]++; rank == 0 {
			first[kind]++
		}
		if rank >= 0 {
			topFive[kind]++
		} else if kind != "meaning" {
			t.Errorf("%q does not find its note", fields[1])
		}
	}
	t.Logf("asked %v; first %v; in the top five %v", asked, first, topFive)
}
