// Package merge makes package catalogue's table from two public catalogues: Pydantic's genai-prices, which
// has aliases, tiers and dated prices, and pi-ai, which has output limits and lists only the models that are served today.
package merge

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/config/preset"
	"github.com/spore/spore/pkg/protocol/price"
)

// Table is the merged catalogues.
type Table struct {
	Text   []byte
	Models int
	// Skipped names the entries whose ids could not be turned into patterns. Retired names the presets' default models that are
	// no longer served.
	Skipped, Retired []string
}

// Catalogues merges genai-prices' list of providers, in JSON, with pi-ai's npm package. Where prices are dated, it uses those
// of day (YYYY-MM-DD).
func Catalogues(genAI []byte, piPackage io.Reader, day string) (*Table, error) {
	var providers []genAIProvider
	if err := json.Unmarshal(genAI, &providers); err != nil {
		return nil, fmt.Errorf("the genai-prices catalogue: %w", err)
	}
	served, err := readPi(piPackage)
	if err != nil {
		return nil, fmt.Errorf("the pi-ai package: %w", err)
	}
	var table Table
	var lines bytes.Buffer
	var highest price.Rates
	for _, p := range preset.All {
		if p.Model == "" {
			continue
		}
		at := slices.IndexFunc(providers, func(g genAIProvider) bool { return g.ID == cmp.Or(p.GenAI, p.Name) })
		current := served[cmp.Or(p.Pi, p.Name)]
		if at < 0 || len(current) == 0 {
			return nil, errors.New("one of the catalogues has no models of " + p.Name)
		}
		if !slices.ContainsFunc(current, func(m piModel) bool { return m.ID == p.Model }) {
			table.Retired = append(table.Retired, p.Name+"/"+p.Model)
		}
		rows, skipped := providers[at].rows(day)
		table.Skipped = append(table.Skipped, skipped...)
		if p.Name == "anthropic" {
			addFromBedrock(rows, current, served["amazon-bedrock"])
		}
		for _, r := range complete(rows, current) {
			highest = higherRates(highest, r.model.At(math.MaxInt64))
			writeLine(&lines, p.Name, strings.Join(r.ids, " "), r.model)
			table.Models++
		}
	}
	writeLine(&lines, "*", "*", price.Model{Rates: highest, Unpriced: true})
	table.Text = fmt.Appendf(nil, "%s\n# From @pydantic/genai-prices (MIT, copyright Pydantic Services Inc.) and @earendil-works/pi-ai (MIT, copyright Mario Zechner).\n%s", day, &lines)
	return &table, nil
}

func writeLine(to *bytes.Buffer, provider, ids string, model price.Model) {
	encoded, _ := json.Marshal(model) // numbers and booleans cannot fail
	fmt.Fprintf(to, "%s\t%s\t%s\n", provider, ids, encoded)
}
