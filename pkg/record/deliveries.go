package record

import (
	"fmt"
	"strings"
	"time"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/address"
)

// Ruled is the prefix of an address that an agent may have chosen. The spore's network rules then apply to the address.
const Ruled = address.Ruled

// NoticeKey begins the Key of a notice whose text is complete in itself. Any other notice says why some work did not run.
const NoticeKey = "notice:"

// PingKey begins the Key of a ping to a monitor (a dead man's switch). A ping has neither a turn nor a notice.
const PingKey = "ping:"

// Delivery is the outcome of a turn, or a notice, on its way to an address.
type Delivery struct {
	DeliveryNo int64 `json:"deliveryNo"`
	// Key identifies what is sent. No address is sent the same key twice.
	Key string    `json:"key"`
	At  time.Time `json:"at"`
	// Either TurnNo or Notice is set. A notice says why there is no turn.
	TurnNo  int64        `json:"turnNo,omitempty"`
	Notice  *fault.Error `json:"notice,omitempty"`
	Origin  Origin       `json:"origin"`
	Source  string       `json:"source,omitempty"`
	Address string       `json:"address"`

	Attempts int `json:"attempts"`
	// Parts counts the parts that have been sent, if the delivery takes several.
	Parts int `json:"parts,omitempty"`
	// NextAt is the time of the next attempt. If neither it nor DeliveredAt is set, the delivery was given up or skipped.
	NextAt      time.Time `json:"nextAt,omitzero"`
	DeliveredAt time.Time `json:"deliveredAt,omitzero"`
	// Error is the error of the last attempt, or says why there was no attempt.
	Error string `json:"error,omitempty"`
}

// Skipped reports whether the delivery was never meant to be sent. See Tx.Skip.
func (d Delivery) Skipped() bool {
	return d.Attempts == 0 && d.NextAt.IsZero() && d.DeliveredAt.IsZero()
}

// failing is the condition for a delivery that has not got through so far. A skipped one is no failure.
const failing = "error IS NOT NULL AND deliveredAt IS NULL AND (attempts > 0 OR nextAt IS NOT NULL)"

// Post queues a delivery, unless its address has had one with the same key.
func (tx Tx) Post(d Delivery) {
	tx.Exec("INSERT OR IGNORE INTO delivery (key, at, turnNo, origin, source, address, nextAt, notice) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?2, ?7)",
		d.Key, tx.now(), col(&d.TurnNo), d.Origin, col(&d.Source), d.Address, col(&d.Notice))
}

// PostEach is Post for several addresses.
func (tx Tx) PostEach(addresses address.List, d Delivery) {
	for _, d.Address = range addresses {
		tx.Post(d)
	}
}

// Skip records that a delivery is not to be sent, and why, unless its address has had one with the same key.
func (tx Tx) Skip(d Delivery, why string) {
	tx.Exec("INSERT OR IGNORE INTO delivery (key, at, turnNo, origin, source, address, notice, error) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		d.Key, tx.now(), col(&d.TurnNo), d.Origin, col(&d.Source), d.Address, col(&d.Notice), why)
}

// Ping queues a ping to each of the work's monitors, and reports whether it has any. A ping confirms the deliveries in this
// record that have the given key.
func (tx Tx) Ping(w Work, key string) bool {
	tx.PostEach(w.Ping, Delivery{Key: PingKey + key, Origin: w.Origin, Source: w.Source})
	return len(w.Ping) > 0
}

// UndeliveredBehind finds an address that has not received the answer which a ping would confirm.
func (tx Tx) UndeliveredBehind(ping Delivery) (to string, found bool) {
	key, isPing := strings.CutPrefix(ping.Key, PingKey)
	found = isPing && tx.Row("SELECT address FROM delivery WHERE key = ? AND deliveredAt IS NULL", key).Scan(&to)
	return to, found
}

// Posted reports whether any address has had a delivery with this key.
func (tx Tx) Posted(key string) bool {
	return tx.Row("SELECT 1 FROM delivery WHERE key = ?", key).Scan(new(int))
}

// postOutcome queues the outcome of a turn for the address of each of its messages. Work that was interrupted has no outcome
// yet.
func (tx Tx) postOutcome(turn Turn, end Ending) {
	if end.StopReason == event.Quiet {
		return
	}
	var owed []Delivery
	for row := range tx.Rows("SELECT origin, source, replyTo FROM message WHERE inboxNo > ? AND inboxNo <= ? AND replyTo IS NOT NULL AND (workNo IS NULL OR NOT ?)",
		turn.InboxFrom, max(turn.InboxTo, turn.InboxFrom+1), tx.interrupted(turn)) {
		d := Delivery{Key: turn.TurnID, TurnNo: turn.TurnNo}
		row.Scan(&d.Origin, col(&d.Source), &d.Address)
		owed = append(owed, d)
	}
	if asker, found := tx.askerOf(turn); found {
		owed = append(owed, Delivery{Key: turn.TurnID, TurnNo: turn.TurnNo, Origin: asker.Origin, Source: asker.Source, Address: asker.ReplyTo})
	}
	for _, d := range owed {
		switch {
		case turn.TookNothing(): // it could not start, and may be tried many times
			d.Key = fmt.Sprintf("unread:%d:%s", turn.InboxFrom+1, end.Error)
		case end.StopReason == event.Failed && d.Origin.Automatic():
			d.Key = tx.streak(turn, end.Error)
		}
		tx.PostEach(recipients(address.ParseRoute(d.Address), end.StopReason), d)
	}
}

// askerOf finds the automatic message whose work a turn continues, because the turn answers a question of that work. One
// question may have led to another.
func (tx Tx) askerOf(turn Turn) (asker Message, found bool) {
	aside := func(t Turn) bool { return t.TookNothing() || t.Origin == Compacting }
	if aside(turn) || turn.Origin.Automatic() {
		return asker, false
	}
	for turnNo := turn.TurnNo - 1; turnNo > 0; turnNo-- {
		switch earlier := tx.Turn(turnNo); {
		case aside(earlier):
		case earlier.StopReason != event.Question:
			return asker, false
		case earlier.Origin.Automatic():
			asker = tx.FirstMessage(turnNo)
			return asker, asker.ReplyTo != ""
		}
	}
	return asker, false
}

// recipients picks the addresses for a turn's outcome. A question needs a person, so it goes to every address.
func recipients(route address.Route, reason event.StopReason) address.List {
	switch {
	case reason == event.Question:
		return route.All()
	case reason.Concluded() || reason.IsSoft():
		return route.To
	}
	return route.Trouble()
}

// streak returns the id of the first turn in the unbroken series, ending with this one, that failed in the same way.
func (tx Tx) streak(turn Turn, failure fault.Type) string {
	first := turn.TurnID
	tx.Row(`SELECT turnId FROM turn WHERE turnNo = 1 + coalesce(
		(SELECT turnNo FROM turn WHERE turnNo < ? AND error IS NOT ? ORDER BY turnNo DESC LIMIT 1), 0)`, turn.TurnNo, failure).Scan(&first)
	return first
}

const selectDelivery = "SELECT deliveryNo, key, at, turnNo, notice, origin, source, address, attempts, parts, nextAt, deliveredAt, error FROM delivery "

func (tx Tx) deliveries(query string, args ...any) (all []Delivery) {
	for row := range tx.Rows(query, args...) {
		var d Delivery
		row.Scan(&d.DeliveryNo, &d.Key, col(&d.At), col(&d.TurnNo), col(&d.Notice), &d.Origin, col(&d.Source), &d.Address,
			&d.Attempts, &d.Parts, col(&d.NextAt), col(&d.DeliveredAt), col(&d.Error))
		all = append(all, d)
	}
	return all
}

// Pending returns the deliveries that are still to be made, oldest first.
func (tx Tx) Pending() []Delivery {
	return tx.deliveries(selectDelivery + "INDEXED BY delivery_pending WHERE nextAt IS NOT NULL ORDER BY deliveryNo")
}

// LastDeliveries returns the latest deliveries, newest first.
func (tx Tx) LastDeliveries(limit int) []Delivery {
	return tx.deliveries(selectDelivery+"ORDER BY deliveryNo DESC LIMIT ?", limit)
}

// DeliveriesOf returns the deliveries of a turn's outcome.
func (tx Tx) DeliveriesOf(turnNo int64) []Delivery {
	return tx.deliveries(selectDelivery+"WHERE turnNo = ? ORDER BY deliveryNo", turnNo)
}

// NextDelivery is when the next attempt at a delivery is due, or the zero time if none is pending.
func (tx Tx) NextDelivery() (at time.Time) {
	tx.Row("SELECT min(nextAt) FROM delivery WHERE nextAt IS NOT NULL").Scan(col(&at))
	return at
}

// Attempted records the result of an attempt at a delivery.
func (tx Tx) Attempted(d Delivery) {
	tx.Exec("UPDATE delivery SET attempts = ?, parts = ?, nextAt = ?, deliveredAt = ?, error = ? WHERE deliveryNo = ?",
		d.Attempts, d.Parts, col(&d.NextAt), col(&d.DeliveredAt), col(&d.Error), d.DeliveryNo)
}

// Undelivered returns the deliveries that have failed so far, whether or not they are given up, oldest first.
func (tx Tx) Undelivered() []Delivery {
	return tx.deliveries(selectDelivery + "WHERE " + failing + " ORDER BY deliveryNo")
}

// OnFailure lists the on-failure addresses of a turn's messages.
func (tx Tx) OnFailure(turnNo int64) (addresses address.List) {
	turn := tx.Turn(turnNo)
	for row := range tx.Rows("SELECT replyTo FROM message WHERE inboxNo > ? AND inboxNo <= ? AND replyTo IS NOT NULL", turn.InboxFrom, turn.InboxTo) {
		var replyTo string
		row.Scan(&replyTo)
		addresses = append(addresses, address.ParseRoute(replyTo).OnFailure...)
	}
	return addresses
}
