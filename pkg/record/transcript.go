package record

import (
	"bufio"
	"database/sql"
	"io"
	"slices"

	"github.com/spore/spore/pkg/protocol/message"
)

// EntryKind tells the conversation itself from what spore adds to it.
type EntryKind string

// The kinds of entry.
const (
	MessageEntry    EntryKind = "message"
	CompactionEntry EntryKind = "compaction"
	// NoteEntry is a note from spore itself to the agent, such as the time or an order to wrap up.
	NoteEntry EntryKind = "note"
)

// Entry is the outline of one row of the transcript.
type Entry struct {
	No     int64
	TurnNo int64
	Role   message.Role
	Tokens int64
}

// Context says which part of a conversation's transcript the model sees.
type Context struct {
	// Summary is the compaction entry that comes first, if any. The messages from First on follow it.
	Summary int64 `json:"summary,omitempty"`
	First   int64 `json:"first,omitempty"`
	// Omitted are the turns whose messages are left out. Their notes stay.
	Omitted []int64 `json:"omitted,omitempty"`
	// Standins are shown in place of entries that are too large.
	Standins map[int64]message.Message `json:"standins,omitempty"`
	// Outages counts the turns that ended because the provider was down or busy when a summary was needed.
	Outages int `json:"outages,omitempty"`
	// Loans counts the consecutive turns in which a model was shown less than this context, because of a guess at its size
	// limit.
	Loans int `json:"loans,omitempty"`
	// Overspent is set when making a summary used up a turn's whole cost limit. It is the size of context that the limit
	// allowed.
	Overspent int64 `json:"overspent,omitempty"`
	// Signed is the first entry that can be replayed in the provider's own format. A provider's signature covers everything
	// before it, so it becomes invalid once any of that changes.
	Signed int64 `json:"signed,omitempty"`
	// Prompt is the hash of the system prompt and tools that the signed entries were made under.
	Prompt  string `json:"prompt,omitempty"`
	Replies int    `json:"replies,omitempty"`
	// Counted is how many tokens Model counted in the first CountedMessages messages. CountedAt is when, in Unix milliseconds.
	Counted         int64  `json:"counted,omitempty"`
	CountedMessages int    `json:"countedMessages,omitempty"`
	CountedAt       int64  `json:"countedAt,omitempty"`
	Model           string `json:"model,omitempty"`
	// Window is that Model's context window, as the broker knew it then.
	Window int64 `json:"window,omitempty"`
	// Skills is the latest list of skills that the model was given.
	Skills Told `json:"skills,omitzero"`
	// Instructions are those of the project's subdirectories, by absolute path.
	Instructions map[string]Told `json:"instructions,omitempty"`
}

// Told is a note that need not be repeated while it is in the context.
type Told struct {
	Digest  string `json:"digest"`
	EntryNo int64  `json:"entryNo"`
}

// Context returns a conversation's context.
func (tx Tx) Context(cellNo int64) (state Context) {
	tx.Row("SELECT state FROM context WHERE thread = ?", cellNo).Scan(col(&state))
	return state
}

// SetContext records a conversation's context.
func (tx Tx) SetContext(cellNo int64, state Context) {
	tx.Exec("REPLACE INTO context VALUES (?, ?)", cellNo, col(&state))
}

// Say adds a message to a run's conversation.
func (tx Tx) Say(run Run, round int, kind EntryKind, message message.Message) Entry {
	entry := Entry{TurnNo: run.TurnNo, Role: message.Role, Tokens: message.Tokens()}
	native := message.Native
	message.Native = ""
	entry.No = tx.Exec("INSERT INTO entry VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		run.CellNo, run.TurnNo, round, tx.now(), kind, entry.Role, entry.Tokens, tx.encode(message), col(&native)).ID
	return entry
}

// Replay writes a conversation's context as JSON lines of message.Message, and returns its outline.
// It decodes nothing, since a long conversation is replayed at the start of every turn.
func (tx Tx) Replay(cellNo int64, state Context, to io.Writer) (outline []Entry) {
	const columns = "SELECT entryNo, turnNo, role, tokens, message, iif(entryNo >= ?1 AND native NOTNULL, json_quote(native), NULL) FROM entry "
	lines := bufio.NewWriterSize(to, 64<<10)
	replay := func(query string, args ...any) {
		for row := range tx.Rows(query, args...) {
			var entry Entry
			var message, native sql.RawBytes
			if !row.Scan(&entry.No, &entry.TurnNo, &entry.Role, &entry.Tokens, &message, &native) {
				return
			}
			if standin, replaced := state.Standins[entry.No]; replaced {
				message, entry.Tokens = []byte(tx.encode(standin)), standin.Tokens()
			}
			if native != nil {
				message = slices.Concat([]byte(`{"native":`), native, []byte(","), message[1:])
			}
			_, _ = lines.Write(message)
			_ = lines.WriteByte('\n')
			outline = append(outline, entry)
		}
	}
	if state.Summary != 0 {
		replay(columns+"WHERE entryNo = ?2", state.Signed, state.Summary)
	}
	replay(columns+`WHERE thread = ?2 AND entryNo >= ?3 AND kind != 'compaction'
		AND (?4 ISNULL OR kind = 'note' OR turnNo NOT IN (SELECT value FROM json_each(?4))) ORDER BY entryNo`,
		state.Signed, cellNo, state.First, col(&state.Omitted))
	tx.Fail(lines.Flush())
	return outline
}

// LastEntry is the number of the latest entry of any conversation, or zero.
func (tx Tx) LastEntry() (entryNo int64) {
	tx.Row("SELECT max(entryNo) FROM entry").Scan(col(&entryNo))
	return entryNo
}

// MessageAt returns the message of one entry.
func (tx Tx) MessageAt(entryNo int64) (message message.Message) {
	tx.Row("SELECT message FROM entry WHERE entryNo = ?", entryNo).Scan(col(&message))
	return message
}

// Said returns, oldest first, the last messages of a run, at most limit of them.
func (tx Tx) Said(run Run, limit int) (messages []message.Message) {
	for row := range tx.Rows("SELECT turnNo, message FROM entry WHERE thread = ? AND kind = 'message' ORDER BY entryNo DESC LIMIT ?", run.CellNo, limit) {
		var turnNo int64
		var message message.Message
		if !row.Scan(&turnNo, col(&message)) || turnNo != run.TurnNo {
			break
		}
		messages = append(messages, message)
	}
	slices.Reverse(messages)
	return messages
}

// Unanswered returns the calls of a conversation's last reply that have no result, and their round.
func (tx Tx) Unanswered(cellNo int64) (calls []message.Call, answered, round int) {
	for row := range tx.Rows("SELECT role, round, iif(role = 'assistant', message, NULL) FROM entry WHERE thread = ? ORDER BY entryNo DESC", cellNo) {
		var role message.Role
		var reply message.Message
		if !row.Scan(&role, &round, col(&reply)) || role != message.ToolRole {
			return reply.Calls[min(answered, len(reply.Calls)):], answered, round
		}
		answered++
	}
	return nil, 0, 0
}
