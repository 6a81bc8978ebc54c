package record

import (
	"time"

	"github.com/spore/spore/pkg/event"
)

// The origins of messages that come over HTTP. The source is the caller's name, or the hook's.
const (
	API  Origin = "api"
	Hook Origin = "hook"
)

// ArrivalOutcome is what became of a request to a webhook.
type ArrivalOutcome string

// The outcomes.
const (
	Held      ArrivalOutcome = "held"
	Delivered ArrivalOutcome = "delivered"
	Filtered  ArrivalOutcome = "filtered"
	Refused   ArrivalOutcome = "refused"
)

// keptDrops is how many refused requests of a hook stay on record. The same number of filtered requests stay too.
const keptDrops = 200

// Arrival is one request to a webhook, with its repeats, or one message from a job.
type Arrival struct {
	ArrivalNo int64          `json:"arrivalNo"`
	At        time.Time      `json:"at"`
	LastAt    time.Time      `json:"lastAt"`
	Hook      string         `json:"hook"`
	Outcome   ArrivalOutcome `json:"outcome"`
	Times     int64          `json:"times"`
	Event     string         `json:"event,omitempty"`
	Ref       string         `json:"ref,omitempty"`
	Key       string         `json:"-"`
	// Due is when it is to be sent to the spore. It is set only while the arrival waits.
	Due    time.Time `json:"due,omitzero"`
	Routed bool      `json:"-"`
	// Capped means that it waits only because the hook has reached a limit.
	Capped   bool   `json:"capped,omitempty"`
	Batch    string `json:"batch,omitempty"`
	Replaced bool   `json:"replaced,omitempty"`
	InboxNo  int64  `json:"inboxNo,omitempty"`
	// WorkNo is the work that it has become part of.
	WorkNo  int64  `json:"workNo,omitempty"`
	Summary string `json:"summary,omitempty"`
	// Detail says why it was refused or filtered, or how its router failed.
	Detail string `json:"detail,omitempty"`
	// Files are the payload and then the headers.
	Files []event.File `json:"files,omitempty"`
}

const selectArrival = `SELECT arrivalNo, at, lastAt, hook, outcome, times, event, ref, due, routed, capped, batch, replaced,
	inboxNo, workNo, summary, detail, files FROM arrival `

func (tx Tx) arrivals(query string, args ...any) (all []Arrival) {
	for row := range tx.Rows(query, args...) {
		var a Arrival
		row.Scan(&a.ArrivalNo, col(&a.At), col(&a.LastAt), &a.Hook, &a.Outcome, &a.Times, col(&a.Event), col(&a.Ref), col(&a.Due), &a.Routed,
			&a.Capped, col(&a.Batch), &a.Replaced, col(&a.InboxNo), col(&a.WorkNo), col(&a.Summary), col(&a.Detail), col(&a.Files))
		all = append(all, a)
	}
	return all
}

// Arrive adds a waiting arrival. It replaces any given-up work that consisted only of the same request.
func (tx Tx) Arrive(a Arrival) {
	tx.Exec(`UPDATE work SET state = 'dropped', untold = 0, detail = 'the sender delivered it again' WHERE state = 'given-up'
		AND workNo IN (SELECT workNo FROM arrival INDEXED BY arrival_key WHERE hook = ?1 AND key = ?2)
		AND NOT EXISTS (SELECT 1 FROM arrival WHERE arrival.workNo = work.workNo AND key != ?2)`, a.Hook, a.Key)
	a.Outcome, a.Due = Held, tx.Now
	tx.insertArrival(a)
}

func (tx Tx) insertArrival(a Arrival) {
	tx.Exec(`INSERT INTO arrival (at, lastAt, hook, outcome, event, ref, key, due, routed, summary, detail, files)
		VALUES (?1, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)`,
		tx.now(), a.Hook, a.Outcome, col(&a.Event), col(&a.Ref), col(&a.Key), col(&a.Due), a.Routed, col(&a.Summary), col(&a.Detail), col(&a.Files))
}

// Repeat counts a repeat of a request that arrived within the window, and reports whether there was one. A request whose work
// was given up or dropped does not count, so that its sender can try again.
func (tx Tx) Repeat(hook, key string, window time.Duration) bool {
	since := tx.Now.Add(-window)
	return window > 0 && tx.Exec(`UPDATE arrival INDEXED BY arrival_key SET times = times + 1, lastAt = ? WHERE hook = ? AND key = ? AND at >= ?
		AND NOT EXISTS (SELECT 1 FROM work WHERE work.workNo = arrival.workNo AND state IN ('given-up', 'dropped'))`,
		tx.now(), hook, key, col(&since)).Rows > 0
}

// Drop records a refused or filtered request. Strangers can cause these, so only the latest few are kept.
func (tx Tx) Drop(a Arrival) {
	if last := tx.Arrivals(a.Hook, 1); len(last) == 1 && last[0].Outcome == a.Outcome && last[0].Detail == a.Detail && last[0].Ref == a.Ref {
		tx.Exec("UPDATE arrival SET times = times + 1, lastAt = ? WHERE arrivalNo = ?", tx.now(), last[0].ArrivalNo)
		return
	}
	a.Key = ""
	tx.insertArrival(a)
	tx.Exec(`DELETE FROM arrival WHERE arrivalNo IN (SELECT arrivalNo FROM arrival INDEXED BY arrival_dropped
		WHERE hook = ? AND outcome = ? AND key IS NULL ORDER BY arrivalNo DESC LIMIT -1 OFFSET ?)`, a.Hook, a.Outcome, keptDrops)
}

// Arrivals returns a hook's latest arrivals, newest first.
func (tx Tx) Arrivals(hook string, limit int) []Arrival {
	return tx.arrivals(selectArrival+"INDEXED BY arrival_hook WHERE hook = ? ORDER BY lastAt DESC, arrivalNo DESC LIMIT ?", hook, limit)
}

// Held returns the waiting arrivals of every hook, oldest first.
func (tx Tx) Held() []Arrival {
	return tx.arrivals(selectArrival + "INDEXED BY arrival_held WHERE due IS NOT NULL ORDER BY arrivalNo")
}

// CountHeld counts one hook's waiting arrivals.
func (tx Tx) CountHeld(hook string) (count int64) {
	tx.Row("SELECT count(*) FROM arrival INDEXED BY arrival_held WHERE hook = ? AND due IS NOT NULL", hook).Scan(&count)
	return count
}

// NextRelease is when the first waiting arrival is due, or the zero time.
func (tx Tx) NextRelease() (at time.Time) {
	tx.Row("SELECT min(due) FROM arrival INDEXED BY arrival_held WHERE due IS NOT NULL").Scan(col(&at))
	return at
}

// Revise records a decision about an arrival, if it is still waiting.
func (tx Tx) Revise(a Arrival) {
	tx.Exec("UPDATE arrival SET outcome = ?, due = ?, routed = ?, capped = ?, batch = ?, replaced = ?, inboxNo = ?, workNo = ?, summary = ?, detail = ? WHERE arrivalNo = ? AND due IS NOT NULL",
		a.Outcome, col(&a.Due), a.Routed, a.Capped, col(&a.Batch), a.Replaced, col(&a.InboxNo), col(&a.WorkNo), col(&a.Summary), col(&a.Detail), a.ArrivalNo)
}

// HookSentAt is when a hook's nth latest work was accepted, or the zero time. It ignores work dated in the future, which a
// wrong clock can cause.
func (tx Tx) HookSentAt(hook string, nth int64, now time.Time) (at time.Time) {
	ahead := now.Add(time.Minute)
	tx.Row("SELECT at FROM work WHERE origin = ? AND source = ? AND at <= ? ORDER BY workNo DESC LIMIT 1 OFFSET ?", Hook, hook, col(&ahead), nth-1).Scan(col(&at))
	return at
}
