// Package catalogue looks up the prices and the context sizes of the presets' models.
package catalogue

//go:generate go run ./gen table.tsv

import (
	_ "embed"
	"encoding/json"
	"path"
	"strings"
	"time"

	"github.com/spore/spore/pkg/protocol/price"
)

// A table's first line is its date. Every other line has a provider, path.Match patterns for model ids separated by spaces, and
// a price.Model in JSON. The last line applies to models that are not listed.
//
//go:embed table.tsv
var builtIn string

// Lookup finds a preset provider's model, under any alias or date. It searches the built-in table and the fetched one, if any,
// and the newer table wins. A model that neither lists is Unpriced. It gets the most expensive known rates, so that limits
// still apply.
func Lookup(provider, id, fetched string) price.Model {
	tables := []string{builtIn, fetched}
	if !dateOf(fetched).Before(dateOf(builtIn)) {
		tables = []string{fetched, builtIn}
	}
	id = strings.ToLower(id)
	for _, table := range tables {
		for _, name := range []string{id, undated(id), strings.TrimPrefix(id, "models/")} {
			if model, found := find(table, provider, name); found {
				return model
			}
		}
	}
	model, found := find(tables[0], "*", "")
	if !found {
		model, _ = find(builtIn, "*", "")
	}
	return model
}

func dateOf(table string) time.Time {
	line, _, _ := strings.Cut(table, "\n")
	date, _ := time.Parse(time.DateOnly, line)
	return date
}

// find decodes only the line that matches, as it runs in every turn.
func find(table, provider, id string) (model price.Model, found bool) {
	provider += "\t"
	first := strings.Index(table, "\n"+provider)
	if first < 0 {
		return model, false
	}
	for line := range strings.Lines(table[first+1:]) {
		rest, ours := strings.CutPrefix(line, provider)
		if !ours {
			break
		}
		patterns, encoded, _ := strings.Cut(rest, "\t")
		for pattern := range strings.SplitSeq(patterns, " ") {
			if matched, _ := path.Match(pattern, id); matched {
				err := json.Unmarshal([]byte(encoded), &model)
				return model, err == nil
			}
		}
	}
	return model, false
}

func undated(id string) string {
	for _, date := range []string{"[\\-@]20[0-9][0-9][01][0-9][0-3][0-9]", "-20[0-9][0-9]-[01][0-9]-[0-3][0-9]"} {
		for _, length := range []int{len("-20060102"), len("-2006-01-02")} {
			cut := max(0, len(id)-length)
			if matched, _ := path.Match(date, id[cut:]); matched {
				return id[:cut]
			}
		}
	}
	return id
}
