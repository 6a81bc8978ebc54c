// Package catalogue is the built-in table of the presets' models.
package catalogue

//go:generate go run ./gen table.go

import (
	"path"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/protocol/price"
)

// listing is a row of the table. Its ids are path.Match patterns, parted by spaces.
type listing struct {
	provider, ids string
	model         price.Model
}

// Lookup finds a preset provider's model, under any alias or date. One that is not listed
// is Unpriced, and has the dearest known rates so that limits still hold.
func Lookup(provider, id string) price.Model {
	id = strings.ToLower(id)
	for _, name := range []string{id, undated(id), strings.TrimPrefix(id, "models/")} {
		for i := range table {
			if table[i].provider == provider && table[i].matches(name) {
				found := table[i].model
				found.Tiers = slices.Clone(found.Tiers)
				return found
			}
		}
	}
	return price.Model{Rates: dearest, Unpriced: true}
}

func (l *listing) matches(id string) bool {
	for pattern := range strings.SplitSeq(l.ids, " ") {
		if matched, _ := path.Match(pattern, id); matched {
			return true
		}
	}
	return false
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
