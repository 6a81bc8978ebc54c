package spore

import (
	"cmp"
	"math"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/runner"
)

// The errors of a turn whose model gave no usable reply.
const (
	ModelRefused   = runner.ModelRefused
	ReplyTruncated = runner.Truncated
)

// Standing is how much a spore's model can hold, in tokens, and what all its turns have cost.
type Standing struct {
	Window int64
	Cost   money.Micros
	// lastSeq is the latest event that Cost covers.
	lastSeq int64
}

// Count brings Cost up to a usage event, which spares a follower from summing all turns again.
func (s *Standing) Count(seq int64, usage event.Usage) {
	if seq > s.lastSeq {
		s.Cost, s.lastSeq = s.Cost+money.Micros(math.Round(usage.Cost*float64(money.Dollar))), seq
	}
}

// Standing takes the definition's history for the window of a model that has no known one.
func (h *Host) Standing(name string) (standing Standing, err error) {
	_, def, err := h.load(name)
	if err != nil {
		return standing, err
	}
	price, _ := h.Config.Price(def.Model)
	standing.Window = cmp.Or(price.Window, def.History)
	err = h.read(name, func(tx record.Tx) { standing.Cost, standing.lastSeq = tx.TotalCost(), tx.LastSeq() })
	return standing, err
}

// Title is the start of a spore's first message, or else its name.
func (h *Host) Title(name string) string {
	var first record.Message
	_ = h.read(name, func(tx record.Tx) { first, _ = tx.MessageAfter(0) })
	return cmp.Or(plain.Line(first.Text, 80), name)
}

// CallArgs is the whole of a call's arguments, of which its event may have only the start.
func (h *Host) CallArgs(name, runID string, callNo int) (args string) {
	_ = h.read(name, func(tx record.Tx) { args = tx.CallArgs(runID, callNo) })
	return args
}

// CallResult is the same for the result of a recent call. It is found once the calls before it have ended too.
func (h *Host) CallResult(name, turnID, callID string) (text string, found bool) {
	_ = h.read(name, func(tx record.Tx) { text, found = tx.CallResult(turnID, callID) })
	return text, found
}
