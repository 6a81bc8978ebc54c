package record

import (
	"fmt"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/address"
)

// WorkState is the state of some Work.
type WorkState string

// The states.
const (
	WorkWaiting  WorkState = "waiting"
	WorkRunning  WorkState = "running"
	WorkRetrying WorkState = "retrying"
	WorkDone     WorkState = "done"
	WorkGivenUp  WorkState = "given-up"
	// WorkDropped was stopped or dismissed by a person, or replaced by later work.
	WorkDropped WorkState = "dropped"
)

// Open reports whether the work will continue without a person's help.
func (s WorkState) Open() bool { return s == WorkWaiting || s == WorkRunning || s == WorkRetrying }

// Work is a task that a spore has accepted and that nobody waits for, such as a slot or a webhook request. Package dispatch
// moves it from state to state.
type Work struct {
	WorkNo int64 `json:"workNo"`
	// Key is the request id of the first attempt.
	Key    string    `json:"-"`
	At     time.Time `json:"at"`
	Origin Origin    `json:"origin"`
	Source string    `json:"source"`
	State  WorkState `json:"state"`
	// Conversation is where the work runs, if that is not the conversation which accepted it.
	Conversation string `json:"conversation,omitempty"`
	// Slot is set for a schedule's work. No attempt starts after Deadline, if that is set.
	Slot     time.Time `json:"slot,omitzero"`
	Deadline time.Time `json:"deadline,omitzero"`
	// StartedAt is when the latest attempt started, and NextAt the earliest time of the next.
	StartedAt time.Time `json:"startedAt,omitzero"`
	NextAt    time.Time `json:"nextAt,omitzero"`
	// RerunAfter is how many attempts had ended when a person last asked for a retry. The limits on attempts count from there.
	RerunAfter *int `json:"-"`
	// Untold means that the work was given up, and that there was no address to report that to.
	Untold bool `json:"-"`
	// Error and Detail say why it is not done.
	Error    fault.Type `json:"error,omitempty"`
	Detail   string     `json:"detail,omitempty"`
	Attempts []Attempt  `json:"attempts,omitempty"`

	Text    string       `json:"-"`
	Files   []event.File `json:"-"`
	ReplyTo string       `json:"-"`
	Mode    Mode         `json:"-"`
	// Ping has the addresses of monitors (dead man's switches) to ping.
	Ping address.List `json:"-"`
}

// Attempt is a turn that a piece of work has had.
type Attempt struct {
	TurnNo     int64            `json:"turnNo"`
	At         time.Time        `json:"at"`
	StopReason event.StopReason `json:"stopReason"`
	Error      fault.Type       `json:"error,omitempty"`
	Cost       money.Micros     `json:"costMicros"`
	// Acted means that the model replied at least once.
	Acted bool `json:"acted,omitempty"`
	// Calls describes the last tool calls of an attempt that failed, and MoreCalls counts those before them.
	Calls     []string `json:"calls,omitempty"`
	MoreCalls int      `json:"moreCalls,omitempty"`
}

// RequestID is the request id of the running attempt, or of the next.
func (w Work) RequestID() string {
	if len(w.Attempts) == 0 {
		return w.Key
	}
	return fmt.Sprintf("%s#%d", w.Key, len(w.Attempts)+1)
}

// Title names the work for a person.
func (w Work) Title() string {
	if w.Slot.IsZero() {
		return fmt.Sprintf("work %d, from the %s %s,", w.WorkNo, w.Origin, w.Source)
	}
	return fmt.Sprintf("work %d, the slot of %s at %s,", w.WorkNo, w.Source, w.Slot.Local().Format("2006-01-02 15:04 MST"))
}

const selectWork = `SELECT workNo, key, at, origin, source, state, conversation, slot, deadline, startedAt, nextAt, rerunAfter, untold,
	error, detail, attempts, replyTo, ping, mode, files, text FROM work `

const unfinished = "INDEXED BY work_unfinished WHERE state NOT IN ('done', 'dropped') "

func (tx Tx) works(query string, args ...any) (all []Work) {
	for row := range tx.Rows(selectWork+query, args...) {
		var w Work
		row.Scan(&w.WorkNo, &w.Key, col(&w.At), &w.Origin, &w.Source, &w.State, col(&w.Conversation), col(&w.Slot), col(&w.Deadline),
			col(&w.StartedAt), col(&w.NextAt), &w.RerunAfter, &w.Untold, col(&w.Error), col(&w.Detail), col(&w.Attempts),
			col(&w.ReplyTo), col(&w.Ping), col(&w.Mode), col(&w.Files), &w.Text)
		all = append(all, w)
	}
	return all
}

// Accept adds waiting work, and fills in its remaining fields.
func (tx Tx) Accept(w *Work) {
	w.At, w.State = tx.Now, WorkWaiting
	w.WorkNo = tx.Exec(`INSERT INTO work (key, at, origin, source, state, conversation, slot, deadline, replyTo, ping, mode, files, text)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, w.Key, col(&w.At), w.Origin, w.Source, w.State, col(&w.Conversation),
		col(&w.Slot), col(&w.Deadline), col(&w.ReplyTo), col(&w.Ping), col(&w.Mode), col(&w.Files), w.Text).ID
}

// Advance records the new state of some work.
func (tx Tx) Advance(w Work) {
	tx.Exec("UPDATE work SET state = ?, deadline = ?, startedAt = ?, nextAt = ?, rerunAfter = ?, untold = ?, error = ?, detail = ?, attempts = ? WHERE workNo = ?",
		w.State, col(&w.Deadline), col(&w.StartedAt), col(&w.NextAt), w.RerunAfter, w.Untold, col(&w.Error), col(&w.Detail), col(&w.Attempts), w.WorkNo)
}

// DropSlots drops a schedule's work that is unfinished and not running.
func (tx Tx) DropSlots(schedule string) {
	tx.Exec(`UPDATE work SET state = 'dropped', nextAt = NULL, untold = 0, detail = 'its schedule was removed'
		WHERE origin = ? AND source = ? AND state IN ('waiting', 'retrying', 'given-up')`, Schedule, schedule)
}

// LinkAttempt links the slot or the arrivals of some work to its latest message in this record.
func (tx Tx) LinkAttempt(w Work, inboxNo int64) {
	tx.Exec("UPDATE arrival SET inboxNo = ? WHERE workNo = ?", inboxNo, w.WorkNo)
	tx.Exec("UPDATE firing SET inboxNo = ? WHERE schedule = ? AND due = ?", inboxNo, w.Source, col(&w.Slot))
}

// Work returns the work with a number, or the zero Work.
func (tx Tx) Work(workNo int64) (w Work) {
	if found := tx.works("WHERE workNo = ?", workNo); len(found) > 0 {
		return found[0]
	}
	return w
}

// UnfinishedWork returns all work that is open or given up, oldest first.
func (tx Tx) UnfinishedWork() []Work { return tx.works(unfinished + "ORDER BY workNo") }

// OpenWork returns all open work, oldest first.
func (tx Tx) OpenWork() []Work {
	return tx.works(unfinished + "AND state IN ('waiting', 'running', 'retrying') ORDER BY workNo")
}

// LatestWork returns the latest work in any state, newest first.
func (tx Tx) LatestWork(limit int) []Work { return tx.works("ORDER BY workNo DESC LIMIT ?", limit) }

// LatestOf is the number of a sender's latest work, or zero. With a state, it is the latest in that state.
func (tx Tx) LatestOf(origin Origin, source string, state WorkState) (workNo int64) {
	tx.Row("SELECT workNo FROM work WHERE origin = ? AND source = ? AND ? IN ('', state) ORDER BY workNo DESC LIMIT 1", origin, source, state).Scan(&workNo)
	return workNo
}

// WorkTally counts the work that is not finished.
type WorkTally struct {
	Waiting  int64 `json:"waiting,omitempty"`
	Running  int64 `json:"running,omitempty"`
	Retrying int64 `json:"retrying,omitempty"`
	GivenUp  int64 `json:"givenUp,omitempty"`
	// Untold is the part of GivenUp that nobody has been told of.
	Untold int64 `json:"untold,omitempty"`
}

// Open counts the work that will continue without a person's help.
func (t WorkTally) Open() int64 { return t.Waiting + t.Running + t.Retrying }

// TallyWork counts the unfinished work by state.
func (tx Tx) TallyWork() (t WorkTally) {
	tx.Row("SELECT sum(state = 'waiting'), sum(state = 'running'), sum(state = 'retrying'), sum(state = 'given-up'), sum(untold) FROM work "+unfinished).
		Scan(col(&t.Waiting), col(&t.Running), col(&t.Retrying), col(&t.GivenUp), col(&t.Untold))
	return t
}
