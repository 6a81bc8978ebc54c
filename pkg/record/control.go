package record

import (
	"slices"

	"github.com/spore/spore/pkg/event"
)

// ControlKind is a way to steer a turn from outside.
type ControlKind string

// The kinds of control.
const (
	// Stop cancels every turn that has read, or would read, a message up to InboxTo.
	Stop ControlKind = "stop"
	// Wrap makes turn TurnNo reach its soft time limit now, and leaves it Amount nanoseconds to finish.
	Wrap ControlKind = "wrap"
	// Extend raises the soft and hard limits of a Dimension of turn TurnNo by Amount rounds, micro-dollars or nanoseconds.
	Extend ControlKind = "extend"
)

// ForPause is the Amount of a Stop that a pause has ordered.
const ForPause = 1

// Control is an order to the runner.
type Control struct {
	No        int64
	Kind      ControlKind
	TurnNo    int64
	InboxTo   int64
	Dimension event.Dimension
	Amount    int64
}

// Order records a control.
func (tx Tx) Order(c Control) {
	tx.Exec("INSERT INTO control (at, kind, turnNo, inboxTo, dimension, amount) VALUES (?, ?, ?, ?, ?, ?)",
		tx.now(), c.Kind, c.TurnNo, c.InboxTo, col(&c.Dimension), c.Amount)
}

// Controls returns the controls that apply to a turn, oldest first.
func (tx Tx) Controls(turn Turn) (controls []Control) {
	// InboxTo never decreases, so the search ends at the first row from before the turn's messages.
	for row := range tx.Rows("SELECT controlNo, kind, turnNo, inboxTo, dimension, amount FROM control ORDER BY controlNo DESC") {
		var c Control
		if !row.Scan(&c.No, &c.Kind, &c.TurnNo, &c.InboxTo, col(&c.Dimension), &c.Amount) || c.InboxTo <= turn.InboxFrom {
			break
		}
		if c.Kind == Stop || c.TurnNo == turn.TurnNo {
			controls = append(controls, c)
		}
	}
	slices.Reverse(controls)
	return controls
}

// Bound is the value of a turn's limit at some time, in rounds, dollars or milliseconds.
type Bound struct {
	Dimension event.Dimension `json:"dimension"`
	Soft      float64         `json:"soft"`
	Hard      float64         `json:"hard"`
}

// SetBound records a turn's limit; why is start, extend or wrap.
func (tx Tx) SetBound(turnNo int64, bound Bound, why string) {
	tx.Exec("INSERT INTO bound (turnNo, at, dimension, soft, hard, why) VALUES (?, ?, ?, ?, ?, ?)",
		turnNo, tx.now(), bound.Dimension, bound.Soft, bound.Hard, why)
}

// Bounds returns the current limits of the latest turn.
func (tx Tx) Bounds(turnNo int64) map[event.Dimension]Bound {
	bounds := map[event.Dimension]Bound{}
	for row := range tx.Rows("SELECT turnNo, dimension, soft, hard FROM bound ORDER BY limitNo DESC") {
		var owner int64
		var bound Bound
		if !row.Scan(&owner, &bound.Dimension, &bound.Soft, &bound.Hard) || owner < turnNo {
			break
		}
		if _, newer := bounds[bound.Dimension]; !newer && owner == turnNo {
			bounds[bound.Dimension] = bound
		}
	}
	return bounds
}

// BoundsBehind reports whether a running turn has yet to apply a wrap or an extend. Each of those records one Bound when it is
// applied.
func (tx Tx) BoundsBehind(turnNo int64) (behind bool) {
	tx.Row(`SELECT (SELECT count(*) FROM control WHERE turnNo = ?1 AND kind != 'stop') > (SELECT count(*) FROM bound WHERE turnNo = ?1 AND why != 'start')
		AND NOT EXISTS (SELECT 1 FROM turn WHERE turnNo = ?1 AND stopReason NOTNULL)`, turnNo).Scan(&behind)
	return behind
}
