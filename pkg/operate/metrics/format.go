package metrics

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/money"
)

// ContentType is that of the text which Gather returns.
const ContentType = "text/plain; version=0.0.4; charset=utf-8"

// The names of the metrics.
const (
	healthy      = "spore_healthy"
	problems     = "spore_problems"
	gatheredAt   = "spore_metrics_timestamp_seconds"
	lastTick     = "spore_last_tick_timestamp_seconds"
	running      = "spore_running_turns"
	unread       = "spore_unread_messages"
	work         = "spore_unfinished_work"
	spent        = "spore_machine_spent_dollars"
	limit        = "spore_machine_limit_dollars"
	ownSpent     = "spore_spent_today_dollars"
	ownLimit     = "spore_limit_today_dollars"
	cost         = "spore_cost_dollars_total"
	turns        = "spore_turns_total"
	tokens       = "spore_tokens_total"
	turnDuration = "spore_turn_duration_seconds"
	callDuration = "spore_model_call_duration_seconds"
)

var families = []struct{ name, kind, help string }{
	{healthy, "gauge", "1 if nothing needs attention."},
	{problems, "gauge", "Problems that need attention, by type. A problem of the whole machine has no spore."},
	{gatheredAt, "gauge", "When these figures were gathered."},
	{lastTick, "gauge", "When spore tick last ran."},
	{running, "gauge", "Turns that are under way."},
	{unread, "gauge", "Messages that no turn has taken."},
	{work, "gauge", "Slots, webhooks and jobs' messages that are not done yet."},
	{spent, "gauge", "What all spores have spent in this day or month."},
	{limit, "gauge", "What all spores may spend in a day or a month."},
	{ownSpent, "gauge", "What a spore has spent today."},
	{ownLimit, "gauge", "What a spore may spend in a day."},
	{cost, "counter", "The cost of model calls."},
	{turns, "counter", "Turns that have ended."},
	{tokens, "counter", "Tokens of model calls."},
	{turnDuration, "histogram", "How long turns took."},
	{callDuration, "histogram", "How long model calls took."},
}

// bounds are the buckets of both histograms, in seconds.
var bounds = []string{"0.5", "1", "2.5", "5", "10", "30", "60", "150", "300", "900", "3600", "+Inf"}

// samples holds values by the name of their series, and then by their labels.
type samples map[string]map[string]float64

func (s samples) add(name, labels string, value float64) {
	if s[name] == nil {
		s[name] = map[string]float64{}
	}
	s[name][labels] += value
}

// observe counts a duration in the first bucket that it fits. The text method makes the buckets cumulative.
func (s samples) observe(name, labels string, took time.Duration) {
	at := slices.IndexFunc(bounds, func(bound string) bool {
		upper, _ := strconv.ParseFloat(bound, 64)
		return took.Seconds() <= upper
	})
	s.add(name+" "+bounds[at], labels, 1)
	s.add(name, labels, took.Seconds())
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// labels formats pairs of a name and a value. It leaves out an empty value, which Prometheus treats as absent.
func labels(pairs ...string) string {
	var all []string
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			all = append(all, pair[0]+`="`+escaper.Replace(strings.ToValidUTF8(pair[1], "\ufffd"))+`"`)
		}
	}
	return strings.Join(all, ",")
}

func (s samples) text() string {
	var text strings.Builder
	line := func(name, labels string, value float64) {
		if labels = strings.TrimPrefix(labels, ","); labels != "" {
			labels = "{" + labels + "}"
		}
		fmt.Fprintf(&text, "%s%s %s\n", name, labels, strconv.FormatFloat(value, 'g', 15, 64))
	}
	for _, f := range families {
		fmt.Fprintf(&text, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", f.name, f.help, f.kind)
		for _, labels := range slices.Sorted(maps.Keys(s[f.name])) {
			if f.kind != "histogram" {
				line(f.name, labels, s[f.name][labels])
				continue
			}
			var count float64
			for _, bound := range bounds {
				count += s[f.name+" "+bound][labels]
				line(f.name+"_bucket", labels+`,le="`+bound+`"`, count)
			}
			line(f.name+"_sum", labels, s[f.name][labels])
			line(f.name+"_count", labels, count)
		}
	}
	return text.String()
}

func one(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func seconds(at time.Time) float64 { return float64(at.Unix()) }

func dollars(amount money.Micros) float64 { return float64(amount) / float64(money.Dollar) }
