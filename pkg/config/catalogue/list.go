package catalogue

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/protocol/price"
)

// Reasoning lists a provider's reasoning models. That leaves out old models and those for speech or embeddings. The list is in
// reverse alphabetical order, so that later versions come first.
func Reasoning(provider, fetched string) (ids []string) {
	for line := range strings.Lines(builtIn + "\n" + fetched) {
		rest, ours := strings.CutPrefix(line, provider+"\t")
		patterns, encoded, _ := strings.Cut(rest, "\t")
		pattern, _, _ := strings.Cut(patterns, " ")
		var model price.Model
		if id := strings.TrimSuffix(pattern, "*"); ours && !strings.ContainsAny(id, `*?[\`) && json.Unmarshal([]byte(encoded), &model) == nil && model.Reasons() {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	slices.Reverse(ids)
	return slices.Compact(ids)
}
