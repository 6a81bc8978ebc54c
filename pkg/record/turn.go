package record

import (
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
)

// Turn is all that a spore did in reply to the messages with InboxFrom < inboxNo <= InboxTo.
type Turn struct {
	TurnNo    int64     `json:"turnNo"`
	TurnID    string    `json:"turnId"`
	StartedAt time.Time `json:"startedAt"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
	Ending
	Model       string `json:"model,omitempty"`
	Confinement string `json:"confinement"`
	// Origin, Source and Traceparent are those of the turn's first message.
	Origin      Origin `json:"origin"`
	Source      string `json:"source,omitempty"`
	Traceparent string `json:"traceparent,omitempty"`
	InboxFrom   int64  `json:"inboxFrom"`
	InboxTo     int64  `json:"inboxTo"`
	FirstSeq    int64  `json:"firstSeq"`
	LastSeq     int64  `json:"lastSeq,omitempty"`

	Rounds     int          `json:"rounds"`
	OwnMicros  money.Micros `json:"ownMicros"`
	TreeMicros money.Micros `json:"treeMicros"`
	OwnUSD     float64      `json:"ownUsd"`
	TreeUSD    float64      `json:"treeUsd"`
	// Settled is false if any of the cost is an estimate.
	Settled      bool          `json:"settled"`
	Usage        message.Usage `json:"usage"`
	Deliverables []event.File  `json:"deliverables,omitempty"`
	// MoreDeliverables counts the files beyond the limit on how many a turn hands over.
	MoreDeliverables int `json:"moreDeliverables,omitempty"`
}

// Ending is how a run ended. StopReason is empty until it has.
type Ending struct {
	StopReason event.StopReason `json:"stopReason,omitempty"`
	Output     string           `json:"output"`
	// Because is the reason that the agent gave for staying quiet.
	Because string     `json:"because,omitempty"`
	Error   fault.Type `json:"error,omitempty"`
	// Detail is the cause and the next step, for a run that did not answer.
	Detail string `json:"detail,omitempty"`
	// Continuation is the path of the notes on a run that was cut short.
	Continuation string `json:"continuation,omitempty"`
}

// Open reports whether the turn has begun and has no recorded end.
func (t Turn) Open() bool { return t.TurnNo != 0 && t.StopReason == "" }

// TookNothing reports whether the turn has taken no message. If it has ended, it could not start.
func (t Turn) TookNothing() bool { return t.TurnNo != 0 && t.InboxTo == t.InboxFrom }

// Run is the turn's own run.
func (t Turn) Run() Run { return Run{ID: t.TurnID, TurnID: t.TurnID, TurnNo: t.TurnNo} }

const selectTurn = `SELECT turnNo, turnId, startedAt, endedAt, stopReason, output, because, error, detail, continuation,
	model, confinement, origin, source, traceparent, inboxFrom, inboxTo, firstSeq, lastSeq, rounds,
	ownMicros, treeMicros, ownMicros / 1e6, treeMicros / 1e6, settled, usage, deliverables, moreDeliverables FROM turn `

func (t *Turn) columns() []any {
	return []any{
		&t.TurnNo, &t.TurnID, col(&t.StartedAt), col(&t.EndedAt), col(&t.StopReason), col(&t.Output), col(&t.Because),
		col(&t.Error), col(&t.Detail), col(&t.Continuation), col(&t.Model), col(&t.Confinement), col(&t.Origin), col(&t.Source),
		col(&t.Traceparent), &t.InboxFrom, &t.InboxTo, &t.FirstSeq, col(&t.LastSeq), &t.Rounds,
		&t.OwnMicros, &t.TreeMicros, &t.OwnUSD, &t.TreeUSD, &t.Settled, col(&t.Usage), col(&t.Deliverables), &t.MoreDeliverables,
	}
}

// Turns returns, newest first, at most limit turns with a number up to turnNo.
func (tx Tx) Turns(turnNo int64, limit int) (turns []Turn) {
	for row := range tx.Rows(selectTurn+"WHERE turnNo <= ? ORDER BY turnNo DESC LIMIT ?", turnNo, limit) {
		var turn Turn
		row.Scan(turn.columns()...)
		turns = append(turns, turn)
	}
	return turns
}

// Turn returns the turn with this number, or the zero Turn.
func (tx Tx) Turn(turnNo int64) (turn Turn) {
	tx.Row(selectTurn+"WHERE turnNo = ?", turnNo).Scan(turn.columns()...)
	return turn
}

// LastTurn returns the latest turn, or the zero Turn.
func (tx Tx) LastTurn() (turn Turn) {
	tx.Row(selectTurn + "ORDER BY turnNo DESC LIMIT 1").Scan(turn.columns()...)
	return turn
}

// BeginTurn records the start of a turn that will read the message first, and fills in the turn's remaining fields. The turn
// has not taken any message yet.
func (tx Tx) BeginTurn(turn *Turn, first Message) {
	turn.StartedAt, turn.Origin, turn.Source, turn.Traceparent = tx.Now, first.Origin, first.Source, first.Traceparent
	turn.InboxFrom, turn.InboxTo, turn.FirstSeq = first.InboxNo-1, first.InboxNo-1, tx.LastSeq()+1
	turn.TurnNo = tx.Exec(`INSERT INTO turn (turnId, startedAt, model, confinement, origin, source, traceparent, inboxFrom, inboxTo, firstSeq)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, turn.TurnID, tx.now(), col(&turn.Model), turn.Confinement, turn.Origin,
		col(&turn.Source), col(&turn.Traceparent), turn.InboxFrom, turn.InboxTo, turn.FirstSeq).ID
	tx.Emit(turn.Run(), event.TurnStart{TurnNo: turn.TurnNo, Model: turn.Model, Confinement: turn.Confinement})
}

// Admit resets the start time of a turn that had to wait.
func (tx Tx) Admit(turnNo int64) {
	tx.Exec("UPDATE turn SET startedAt = ? WHERE turnNo = ?", tx.now(), turnNo)
}

// Charge records one request to a provider, and adds it to the turn's cost.
func (tx Tx) Charge(run Run, charge protocol.Charge) {
	usage := charge.Usage
	tx.insertCharge(run, tx.now(), charge)
	tx.Exec("UPDATE turn SET treeMicros = treeMicros + ?1, ownMicros = ownMicros + ?1 * ?2, settled = settled AND NOT ?3 WHERE turnNo = ?4",
		charge.Cost, run.CellNo == 0, charge.Estimated, run.TurnNo)
	tx.Emit(run, event.Usage{
		Model: charge.Model, Usage: usage, Cost: charge.Cost.USD(),
		Estimated: charge.Estimated, Unpriced: charge.Unpriced, ElapsedMs: charge.ElapsedMs,
	})
}

func (tx Tx) insertCharge(run Run, at string, charge protocol.Charge) {
	usage := charge.Usage
	tx.Exec("INSERT INTO charge VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", run.TurnNo, run.ID, at, charge.Model,
		usage.Input, usage.Output, usage.Thinking, usage.CacheWrite+usage.CacheWrite1h, usage.CacheRead,
		int64(charge.Cost), charge.Estimated, charge.Unpriced, charge.ElapsedMs)
}

// Tally records how far a turn's own agent has come.
func (tx Tx) Tally(turnNo int64, rounds int, usage message.Usage) {
	tx.Exec("UPDATE turn SET rounds = ?, usage = ? WHERE turnNo = ?", rounds, col(&usage), turnNo)
}

// Deliver records the files that a turn hands back.
func (tx Tx) Deliver(run Run, files event.Deliverables) {
	tx.Exec("UPDATE turn SET deliverables = ?, moreDeliverables = ? WHERE turnNo = ?", col(&files.Files), files.More, run.TurnNo)
	tx.Emit(run, files)
}

// EndTurn records a turn's end together with its last event. It also queues the turn's deliveries, and releases the jobs'
// messages that were waiting for the turn.
func (tx Tx) EndTurn(turnNo int64, end Ending) {
	turn := tx.Turn(turnNo)
	seq := tx.Emit(turn.Run(), event.TurnEnd{
		TurnNo: turnNo, StopReason: end.StopReason, Concluded: end.StopReason.Concluded(), Error: end.Error, Detail: end.Detail,
		Rounds: turn.Rounds, OwnUSD: turn.OwnUSD, TreeUSD: turn.TreeUSD, Settled: turn.Settled,
		InboxFrom: turn.InboxFrom, InboxTo: turn.InboxTo,
	})
	tx.Exec("UPDATE turn SET endedAt = ?, stopReason = ?, output = ?, because = ?, error = ?, detail = ?, continuation = ?, lastSeq = ? WHERE turnNo = ?",
		tx.now(), end.StopReason, col(&end.Output), col(&end.Because), col(&end.Error), col(&end.Detail), col(&end.Continuation), seq, turnNo)
	if turn.Ending = end; tx.interrupted(turn) {
		tx.adoptMessages(turn)
	}
	tx.postOutcome(turn, end)
	tx.ReleaseJobNews(tx.Now)
}
