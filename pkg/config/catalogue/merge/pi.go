package merge

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/protocol/price"
)

// row is a line of the table.
type row struct {
	ids   []string
	model price.Model
}

func (r row) covers(id string) bool {
	return slices.ContainsFunc(r.ids, func(pattern string) bool {
		matched, _ := path.Match(pattern, id)
		return matched
	})
}

// piModel is an entry of pi-ai.
type piModel struct {
	ID, Type  string
	Window    int64 `json:"contextWindow"`
	MaxOutput int64 `json:"maxTokens"`
	Cost      piCost
	Reasoning bool
	Input     []string
	Compat    struct {
		ForceAdaptiveThinking bool
		SupportsTemperature   *bool
	}
	// ThinkingLevelMap has null for a level that the model lacks.
	ThinkingLevelMap map[string]*string
}

// maxUnpacked bounds the work that a broken package can cause.
const maxUnpacked = 512 << 20

// readPi gives each provider's chat models, by id.
func readPi(archive io.Reader) (map[string][]piModel, error) {
	unpacked, err := gzip.NewReader(archive)
	if err != nil {
		return nil, err
	}
	served := map[string][]piModel{}
	for files := tar.NewReader(io.LimitReader(unpacked, maxUnpacked)); ; {
		file, err := files.Next()
		if errors.Is(err, io.EOF) {
			return served, nil
		} else if err != nil {
			return nil, err
		}
		if wanted, _ := path.Match("package/dist/providers/data/[^.]*.json", file.Name); !wanted {
			continue
		}
		var byAPI map[string]map[string]piModel
		if err := json.NewDecoder(files).Decode(&byAPI); err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name, err)
		}
		var models []piModel
		for _, api := range slices.Sorted(maps.Keys(byAPI)) {
			models = slices.AppendSeq(models, maps.Values(byAPI[api]))
		}
		models = slices.DeleteFunc(models, func(m piModel) bool { return m.Type != "chat" })
		slices.SortStableFunc(models, func(a, b piModel) int { return cmp.Compare(a.ID, b.ID) })
		served[strings.TrimSuffix(path.Base(file.Name), ".json")] = models
	}
}

// over merges this entry into what is known of the model. Each rate is the higher of the two, because limits depend on it.
func (m piModel) over(known price.Model) price.Model {
	merged := known
	merged.Window, merged.MaxOutput = cmp.Or(known.Window, m.Window), m.MaxOutput
	off, listed := m.ThinkingLevelMap["off"]
	merged.AlwaysThinks = m.Compat.ForceAdaptiveThinking && listed && off == nil
	merged.Efforts, merged.Adaptive = m.efforts(), m.Compat.ForceAdaptiveThinking
	merged.FixedTemperature = m.Compat.SupportsTemperature != nil && !*m.Compat.SupportsTemperature
	merged.NoImages = len(m.Input) > 0 && !slices.Contains(m.Input, "image")
	starts := []int64{}
	for _, tier := range known.Tiers {
		starts = append(starts, tier.Above)
	}
	for _, tier := range m.Cost.Tiers {
		starts = append(starts, tier.InputTokensAbove)
	}
	slices.Sort(starts)
	merged.Rates, merged.Tiers = m.Cost.over(known.Rates), nil
	for _, start := range slices.Compact(starts) {
		cost := m.Cost
		for _, tier := range m.Cost.Tiers {
			if cost.InputTokensAbove <= tier.InputTokensAbove && tier.InputTokensAbove <= start {
				cost = tier
			}
		}
		merged.Tiers = append(merged.Tiers, price.Tier{Above: start, Rates: cost.over(known.At(start + 1))})
	}
	return merged
}

// efforts follows pi, where a model has each level up to high unless its map says otherwise.
func (m piModel) efforts() string {
	if !m.Reasoning {
		return string(price.NoEffort)
	}
	var levels []string
	for _, level := range price.Efforts {
		mapped, listed := m.ThinkingLevelMap[strings.Replace(level, string(price.NoEffort), "off", 1)]
		usual := level != "xhigh" && level != "max" && (level != "minimal" || !m.Compat.ForceAdaptiveThinking)
		if mapped != nil || !listed && usual {
			levels = append(levels, level)
		}
	}
	return strings.Join(levels, " ")
}

type piCost struct {
	Input, Output, CacheRead, CacheWrite float64
	InputTokensAbove                     int64
	Tiers                                []piCost
}

// over takes the higher of each pair of rates. A cache price that neither catalogue states means no discount. Where cache
// writes cost extra, the one-hour cache costs twice the input price, as Anthropic bills it.
func (c piCost) over(known price.Rates) price.Rates {
	rates := higherRates(known, price.Rates{Input: micros(c.Input), Output: micros(c.Output), CacheRead: micros(c.CacheRead), CacheWrite: micros(c.CacheWrite)})
	if c.CacheRead == 0 && known.CacheRead == known.Input {
		rates.CacheRead = rates.Input
	}
	if c.CacheWrite == 0 && known.CacheWrite == known.Input {
		rates.CacheWrite = rates.Input
	}
	if rates.CacheWrite1h = max(rates.CacheWrite1h, rates.CacheWrite); rates.CacheWrite > rates.Input {
		rates.CacheWrite1h = max(rates.CacheWrite1h, 2*rates.Input)
	}
	return rates
}

// addFromBedrock takes the output limit and the reasoning options of older Claude models from Bedrock's entries. The clouds
// serve those models for longer than Anthropic does.
func addFromBedrock(rows []row, current, bedrock []piModel) {
	for _, m := range bedrock {
		id, claude := strings.CutPrefix(m.ID, "anthropic.")
		i := slices.IndexFunc(rows, func(r row) bool { return r.covers(id) })
		if claude && i >= 0 && !slices.ContainsFunc(current, func(m piModel) bool { return rows[i].covers(m.ID) }) {
			m.Cost = piCost{} // the table holds the maker's price
			rows[i].model = m.over(rows[i].model)
		}
	}
}

// complete merges the served models into the rows. A row takes its data from the first model that it matches, which has the
// plainest name. A later match with different data gets its own row in front.
func complete(rows []row, models []piModel) []row {
	var own []row
	listed, taken := slices.Clone(rows), map[int]bool{}
	for _, m := range models {
		id := strings.ToLower(m.ID)
		i := slices.IndexFunc(listed, func(r row) bool { return r.covers(id) })
		var known price.Model
		if i >= 0 {
			known = listed[i].model
		}
		switch merged := m.over(known); {
		case i >= 0 && !taken[i]:
			rows[i].model, taken[i] = merged, true
		case i >= 0 && reflect.DeepEqual(merged, rows[i].model):
		case merged.Output > 0 && !strings.ContainsAny(id, "*?[\\ \t\n"):
			own = append(own, row{[]string{id}, merged})
		}
	}
	return append(own, rows...)
}
