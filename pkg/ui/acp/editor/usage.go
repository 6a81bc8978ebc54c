package editor

import (
	"cmp"
	"math"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/spore"
)

// Usage is the context window of a spore's model, in tokens, and what all its turns have cost.
type Usage struct {
	Window int64
	Cost   money.Micros
	// lastSeq is the latest event that Cost covers.
	lastSeq int64
}

// Count adds a usage event to Cost, unless Cost already covers it. That avoids summing all turns again.
func (s *Usage) Count(seq int64, usage event.Usage) {
	if seq > s.lastSeq {
		s.Cost, s.lastSeq = s.Cost+money.Micros(math.Round(usage.Cost*float64(money.Dollar))), seq
	}
}

// UsageOf reads a spore's Usage. If the model's window is not known, it uses the definition's history.
func UsageOf(host *spore.Host, name string) (total Usage, err error) {
	_, def, err := lookup.Definition(host.Config, name)
	if err != nil {
		return total, err
	}
	price, _ := host.Config.Price(def.Model)
	total.Window = cmp.Or(price.Window, def.History)
	err = lookup.Read(host.Config, name, func(tx record.Tx) { total.Cost, total.lastSeq = tx.TotalCost(), tx.LastSeq() })
	return total, err
}

// Title is the start of a spore's first message, or else its name.
func Title(host *spore.Host, name string) string {
	var title string
	_ = lookup.Read(host.Config, name, func(tx record.Tx) { title = tx.Title() })
	return cmp.Or(title, name)
}

// CallArgs returns a call's full arguments. Its event may have only their start.
func CallArgs(host *spore.Host, name, runID string, callNo int) (args string) {
	_ = lookup.Read(host.Config, name, func(tx record.Tx) { args = tx.CallArgs(runID, callNo) })
	return args
}

// CallResult returns the full result of a recent call. It is found only once the calls before it have ended too.
func CallResult(host *spore.Host, name, turnID, callID string) (text string, found bool) {
	_ = lookup.Read(host.Config, name, func(tx record.Tx) { text, found = tx.CallResult(turnID, callID) })
	return text, found
}
