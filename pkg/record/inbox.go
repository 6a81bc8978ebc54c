package record

import (
	"time"

	"github.com/spore/spore/pkg/event"
)

// Origin is the way a message came in.
type Origin string

// Person is the origin of a message from the command line or the library.
const Person Origin = "person"

// Editor is the origin of a message that comes over ACP.
const Editor Origin = "acp"

// Compacting is the origin of a request to compact the conversation, which takes a turn of its own.
const Compacting Origin = "compact"

// CompactCommand begins the text of such a request. The rest says what the summary must keep.
const CompactCommand = "/compact"

// Automatic reports whether nobody is waiting for an answer, so that the agent may stay quiet.
func (o Origin) Automatic() bool {
	return o == Schedule || o == Hook || o == FromJob || o == FromAction
}

// Message is a row of the inbox. It either waits or belongs to exactly one turn.
type Message struct {
	InboxNo int64        `json:"inboxNo"`
	At      time.Time    `json:"at"`
	Text    string       `json:"text"`
	Files   []event.File `json:"files,omitempty"`
	Origin  Origin       `json:"origin"`
	// Source identifies the sender within its origin, such as a chat, a schedule or a hook.
	Source      string `json:"source,omitempty"`
	RequestID   string `json:"requestId,omitempty"`
	ReplyTo     string `json:"replyTo,omitempty"`
	Traceparent string `json:"traceparent,omitempty"`
	Terms
	// WorkNo is set if the message is an attempt at some Work. For a conversation, that Work may be in its spore's record.
	WorkNo int64 `json:"workNo,omitempty"`
	// TurnNo is zero while the message waits.
	TurnNo int64 `json:"turnNo,omitempty"`
}

// Joins reports whether a message may share a turn that began with the message first. A turn has one answer, which goes to the
// address of each of its messages, so those addresses must be the same.
func (m Message) Joins(first Message) bool {
	return m.Terms == first.Terms && m.ReplyTo == first.ReplyTo && (m.Origin == Compacting) == (first.Origin == Compacting)
}

// Steers reports whether a running turn may read this message. The spore's owner may write to a turn of a schedule or a chat,
// since its address is the owner's too. The answer to the owner must not go to the address of a webhook or an HTTP caller.
func (m Message) Steers(first Message) bool {
	strangers := first.Origin == Hook || first.Origin == API || first.Origin == FromJob || first.Origin == FromAction || first.Origin == Compacting
	return m.Joins(first) || m.Terms == first.Terms && m.Origin == Person && m.ReplyTo == "" && !strangers
}

// Terms apply to a whole turn, so only messages with equal terms share a turn.
type Terms struct {
	Unsafe bool `json:"unsafe,omitempty"`
	// Schema is the text of a JSON Schema for the answer.
	Schema string `json:"schema,omitempty"`
	Mode   Mode   `json:"mode,omitempty"`
	// Servers names the sender's loan of MCP servers.
	Servers string `json:"-"`
}

const (
	fromMessage    = `inboxNo, at, files, origin, source, requestId, replyTo, traceparent, unsafe, schema, mode, servers, workNo, turnNo FROM message `
	selectMessage  = "SELECT text, " + fromMessage
	selectEnvelope = "SELECT '', " + fromMessage
	firstAfter     = "WHERE inboxNo > ? ORDER BY inboxNo LIMIT 1"
)

func (m *Message) columns() []any {
	return []any{
		&m.Text, &m.InboxNo, col(&m.At), col(&m.Files), &m.Origin, col(&m.Source), col(&m.RequestID),
		col(&m.ReplyTo), col(&m.Traceparent), &m.Unsafe, col(&m.Schema), col(&m.Mode), col(&m.Servers), col(&m.WorkNo), col(&m.TurnNo),
	}
}

// Append adds a message to the inbox, and returns its number.
func (tx Tx) Append(m Message) int64 {
	return tx.Exec(`INSERT INTO message (at, text, files, origin, source, requestId, replyTo, traceparent, unsafe, schema, mode, servers, workNo)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, tx.now(), m.Text, col(&m.Files), m.Origin, col(&m.Source),
		col(&m.RequestID), col(&m.ReplyTo), col(&m.Traceparent), m.Unsafe, col(&m.Schema), col(&m.Mode), col(&m.Servers), col(&m.WorkNo)).ID
}

// HeardFromPerson reports whether any message was not Automatic.
func (tx Tx) HeardFromPerson() (heard bool) {
	tx.Row("SELECT EXISTS (SELECT 1 FROM message WHERE origin NOT IN (?, ?, ?, ?))", Schedule, Hook, FromJob, FromAction).Scan(&heard)
	return heard
}

// Requested finds the message that was sent under a request id.
func (tx Tx) Requested(requestID string) (m Message, found bool) {
	found = tx.Row(selectMessage+"WHERE requestId = ?", requestID).Scan(m.columns()...)
	return m, found
}

// FailedHarmlessly reports whether a message's turn has ended with an error or at a hard limit, and nothing has been done about
// the message. Later turns count, since they see it too. So does a crash, since a power cut can lose the record of a call,
// and so does any reply to a third-party agent, which runs its tools itself.
func (tx Tx) FailedHarmlessly(m Message) bool {
	if m.TurnNo == 0 {
		return false
	}
	var acted bool
	tx.Row(`SELECT EXISTS (SELECT 1 FROM call WHERE turnNo >= ?1 AND tool <> 'read')
		OR EXISTS (SELECT 1 FROM turn WHERE turnNo >= ?1 AND error = 'CRASHED')
		OR EXISTS (SELECT 1 FROM exchange WHERE turnNo >= ?1 AND status = 200)`, m.TurnNo).Scan(&acted)
	reason := tx.Turn(m.TurnNo).StopReason
	return !acted && (reason == event.Failed || reason.IsHard())
}

// ReleaseRequestID frees a message's request id for a new attempt. The message keeps the id with a suffix.
func (tx Tx) ReleaseRequestID(m Message) {
	tx.Exec("UPDATE message SET requestId = requestId || '#failed-' || inboxNo WHERE inboxNo = ? AND requestId = ?", m.InboxNo, m.RequestID)
}

// MessageAfter finds the first message with a greater number.
func (tx Tx) MessageAfter(inboxNo int64) (m Message, found bool) {
	found = tx.Row(selectMessage+firstAfter, inboxNo).Scan(m.columns()...)
	return m, found
}

// EnvelopeAfter is MessageAfter without the text, which may be megabytes long.
func (tx Tx) EnvelopeAfter(inboxNo int64) (m Message, found bool) {
	found = tx.Row(selectEnvelope+firstAfter, inboxNo).Scan(m.columns()...)
	return m, found
}

// OwnerOf is the number of the turn that took a message, or zero.
func (tx Tx) OwnerOf(inboxNo int64) (turnNo int64) {
	tx.Row("SELECT turnNo FROM message WHERE inboxNo = ?", inboxNo).Scan(col(&turnNo))
	return turnNo
}

// Inbox returns the number of the last message that a turn has taken, and of the last one sent. Turns take messages in order,
// so the messages between the two are waiting.
func (tx Tx) Inbox() (taken, sent int64) {
	tx.Row("SELECT (SELECT inboxTo FROM turn ORDER BY turnNo DESC LIMIT 1), (SELECT max(inboxNo) FROM message)").Scan(col(&taken), col(&sent))
	return taken, sent
}

// Free reports whether an automatic message may be appended now. It may if no running turn would read it, and it would not be
// mistaken for the answer to a question. Turns take messages in order, so a message that must wait has to do so outside the
// inbox.
func (tx Tx) Free() bool {
	last := tx.LastTurn()
	taken, sent := tx.Inbox()
	return !last.Open() && sent <= taken && last.StopReason != event.Question
}

// Take gives a turn the waiting messages up to inboxTo.
func (tx Tx) Take(run Run, inboxTo int64) {
	tx.Exec("UPDATE message SET turnNo = ?1 WHERE inboxNo > (SELECT inboxTo FROM turn WHERE turnNo = ?1) AND inboxNo <= ?2", run.TurnNo, inboxTo)
	tx.Exec("UPDATE turn SET inboxTo = ? WHERE turnNo = ?", inboxTo, run.TurnNo)
	tx.Emit(run, event.InboxRead{InboxTo: inboxTo})
}
