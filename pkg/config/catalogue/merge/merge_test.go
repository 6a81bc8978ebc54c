package merge

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/spore/spore/pkg/config/catalogue"
	"github.com/spore/spore/pkg/config/preset"
)

func TestTheDearerRateWinsAndARetiredDefaultIsNamed(t *testing.T) {
	const listed = `{"id": %q, "models": [
		{"id": "m", "match": {"starts_with": "m"}, "prices": {"input_mtok": 1, "cache_read_mtok": 0.5, "output_mtok": {"base": 9, "tiers": [{"start": 100, "price": 20}]}}},
		{"id": "odd", "match": {"regex": "a|b"}, "prices": {"output_mtok": 1}}]}`
	const served = `{"api": {"a": {"id": %q, "type": "chat", "cost": {"input": 1, "output": 1}},
		"b": {"id": "m", "type": "chat", "maxTokens": 500, "cost": {"input": 2, "output": 3}},
		"c": {"id": "m-pro", "type": "chat", "maxTokens": 900, "cost": {"input": 30, "output": 60}}}}`
	var providers []string
	var archive bytes.Buffer
	packed := gzip.NewWriter(&archive)
	files := tar.NewWriter(packed)
	var err error
	for _, p := range preset.All {
		providers = append(providers, fmt.Sprintf(listed, cmp.Or(p.GenAI, p.Name)))
		if p.Name == "xai" {
			p.Model = "successor"
		}
		text := fmt.Sprintf(served, p.Model)
		err = errors.Join(err, files.WriteHeader(&tar.Header{Name: "package/dist/providers/data/" + cmp.Or(p.Pi, p.Name) + ".json", Size: int64(len(text))}))
		_, _ = files.Write([]byte(text))
	}
	if err := errors.Join(err, files.Close(), packed.Close()); err != nil {
		t.Fatal(err)
	}
	table, err := Catalogues([]byte("["+strings.Join(providers, ",")+"]"), &archive, "2999-01-01")
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(table.Retired, table.Skipped[0]); got != "[xai/"+preset.Named("xai").Model+"]odd" {
		t.Errorf("retired and skipped: %s", got)
	}
	for id, want := range map[string]string{
		"m-20990101": "$2.00 $0.50 $9.00 $20.00 500",
		"m-pro":      "$30.00 $0.50 $60.00 $60.00 900",
	} {
		m := catalogue.Lookup("groq", id, string(table.Text))
		if got := fmt.Sprint(m.Input, m.CacheRead, m.Output, m.At(101).Output, m.MaxOutput); got != want {
			t.Errorf("%s: got %s, want %s", id, got, want)
		}
	}
}
