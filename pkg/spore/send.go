package spore

import (
	"context"
	"strings"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/launch"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/attach"
	"github.com/spore/spore/pkg/record/workspace"
)

// The limits on a message.
const (
	MaxMessageBytes   = 16 << 20
	MaxRequestIDBytes = 1024
)

// Message is what to send.
type Message struct {
	Text        string
	Attachments []Attachment
	// RequestID makes a send safe to repeat. A second send with the same id returns the receipt of the first message, or is
	// refused if the two messages differ.
	RequestID string
	// RetryFailed sends a repeat again if the first message's turn failed before it could change anything.
	RetryFailed bool
	// Schema is the text of a JSON Schema that the answer must match.
	Schema string
	// Unsafe runs this message's turn with no confinement at all.
	Unsafe bool
	// Mode, if set, says what this message's turn may do without approval.
	Mode Mode
	// Servers lends MCP servers to this message's turn. Its value comes from Config.LendServers.
	Servers string
	// Origin is the kind of sender, and is record.Person if empty. Source identifies the sender within that kind.
	Origin record.Origin
	Source string
	// ReplyTo is where the sender wants the answer delivered.
	ReplyTo     string
	Traceparent string
}

// Sent is the receipt for a message, which is now on disk.
type Sent struct {
	Spore   string `json:"spore"`
	InboxNo int64  `json:"inbox"`
	// Started is false if a turn was already running.
	Started  bool `json:"started"`
	Repeated bool `json:"repeated"`
	// After is the Seq of the last event before the message was sent.
	After int64 `json:"after"`
	// Turns counts the turns that had ended by then.
	Turns int64 `json:"-"`
}

// Send puts a message in a spore's inbox, and starts a turn unless one is running. It does not wait.
func (h *Host) Send(name string, message Message) (Sent, error) {
	ws, err := h.Workspace(name)
	if err != nil {
		return Sent{}, err
	}
	to := &recipient{host: h, ws: ws}
	defer to.close()
	return to.send(message)
}

// Ask sends a message and waits for the result. It is Send followed by Follow.
func (h *Host) Ask(ctx context.Context, name string, message Message, observer Observer) (Result, error) {
	ws, err := h.Workspace(name)
	if err != nil {
		return Result{}, err
	}
	to := &recipient{host: h, ws: ws}
	defer to.close()
	defer observer.attend(ws)()
	sent, err := to.send(message)
	if err != nil {
		return Result{}, err
	}
	observer.sent(sent)
	return h.follow(ctx, to.rec, sent, observer)
}

// recipient is the spore that a message goes to. It opens the record as late as possible, so that a new runner can start up
// meanwhile.
type recipient struct {
	host *Host
	ws   workspace.Workspace
	rec  *record.Record
}

func (to *recipient) open() (err error) {
	if to.rec == nil {
		to.rec, err = record.Open(to.ws)
	}
	return err
}

func (to *recipient) close() {
	to.host.Starter.Resident.Abandon()
	if to.rec != nil && !to.host.Starter.Resident.Holds(to.rec) {
		to.rec.Close()
	}
}

func (to *recipient) send(message Message) (sent Sent, err error) {
	if to.host.Starter.Launcher != nil {
		return to.relay(message)
	}
	row, err := message.row()
	if err != nil {
		return sent, err
	}
	sent.Spore = to.ws.Name
	var earlier record.Message
	if row.RequestID != "" {
		// A repeated message is answered from the record, even if a new message would now be refused.
		var again bool
		if err = to.open(); err == nil {
			err = to.rec.Read(func(tx record.Tx) {
				earlier = sent.repeats(tx, row.RequestID)
				again = message.RetryFailed && tx.FailedHarmlessly(earlier)
			})
		}
		if err == nil && sent.Repeated {
			err = checkRepeat(to.ws, earlier, row, message.Attachments)
		}
		if err != nil || sent.Repeated && !again {
			return to.resume(sent, err)
		}
		sent.Repeated = false
	}
	if row.Origin == record.Compacting {
		if err := checkCompact(to.ws); err != nil {
			return sent, err
		}
	}
	launch.AwaitRunnerExit(to.ws) // or the new turn would have the keys and the environment of an earlier sender
	if _, running := to.ws.Holder(); !running {
		to.host.Starter.Resident.Prepare(to.host.Config)
	}
	if err := to.rememberShell(row.Origin); err != nil {
		return sent, err
	}
	if err := to.host.Starter.Admit(to.host.Config, to.ws, row.Terms); err != nil {
		return sent, err
	}
	stored, err := attach.Store(to.ws, message.Attachments, to.host.Config.FreeFloor)
	if err != nil {
		return sent, err
	}
	row.Files = stored.Files
	sent.Started, err = to.wake(func() error {
		if err := to.open(); err != nil {
			return err
		}
		return to.rec.WriteSynced(func(tx record.Tx) {
			if earlier.InboxNo != 0 { // it failed, and this message takes its place
				tx.ReleaseRequestID(earlier)
			}
			earlier = sent.deliver(tx, row)
		})
	})
	if err == nil && sent.Repeated { // another sender stored the same message first
		err = checkRepeat(to.ws, earlier, row, stored.Copies())
	}
	if err != nil || sent.Repeated {
		stored.Discard()
	}
	return sent, err
}

func (to *recipient) wake(deliver func() error) (started bool, err error) {
	if to.host.Starter.Resident == nil {
		return to.host.Starter.Wake(to.ws, deliver)
	}
	return to.host.Starter.Resident.Wake(to.ws, func() (*record.Record, error) {
		err := to.open()
		return to.rec, err
	}, deliver)
}

// resume starts a turn for a repeated message that no turn has read.
func (to *recipient) resume(sent Sent, err error) (Sent, error) {
	var owner int64
	if err == nil {
		err = to.rec.Read(func(tx record.Tx) { owner = tx.OwnerOf(sent.InboxNo) })
	}
	if err == nil && owner == 0 {
		sent.Started, err = to.host.Starter.Wake(to.ws, nil)
	}
	return sent, err
}

func (m Message) row() (record.Message, error) {
	row := record.Message{
		Text: m.Text, Origin: m.Origin, Source: m.Source, RequestID: m.RequestID, ReplyTo: m.ReplyTo,
		Traceparent: m.Traceparent, Terms: record.Terms{Unsafe: m.Unsafe, Mode: m.Mode, Servers: m.Servers},
	}
	if row.Origin == "" {
		row.Origin = record.Person
	}
	switch {
	case len(m.Text) > MaxMessageBytes:
		return row, fault.New(fault.TooLarge, "the message is past the limit of %d MB", MaxMessageBytes>>20).Hint("send it as a file, with --attach")
	case strings.ContainsRune(m.Text, 0):
		return row, fault.New(fault.Usage, "the message holds a NUL byte, so it is not UTF-8 text").Hint("send it as a file, with --attach")
	case strings.TrimSpace(m.Text) == "" && len(m.Attachments) == 0:
		return row, fault.New(fault.Usage, "the message is empty").Hint("give it as an argument or on stdin")
	case len(m.RequestID) > MaxRequestIDBytes:
		return row, fault.New(fault.TooLarge, "the request id is past the limit of %d bytes", MaxRequestIDBytes)
	case m.Mode != "" && CheckMode(m.Mode) != nil:
		return row, CheckMode(m.Mode)
	case m.Schema != "":
		schema, err := inspection.Compile(context.Background(), "the schema", []byte(m.Schema))
		if err != nil {
			return row, err
		}
		row.Schema = schema.Text
	}
	return row, nil
}

// repeats returns the earlier message with this request id, if there is one, and fills in s as its receipt.
func (s *Sent) repeats(tx record.Tx, requestID string) record.Message {
	earlier, found := tx.Requested(requestID)
	if found {
		s.Repeated = true
		s.stamp(tx, earlier.InboxNo)
		if earlier.TurnNo != 0 {
			s.After = tx.Turn(earlier.TurnNo).FirstSeq - 1
		}
	}
	return earlier
}

func (s *Sent) stamp(tx record.Tx, inboxNo int64) record.Turn {
	last := tx.LastTurn()
	s.InboxNo, s.After, s.Turns = inboxNo, tx.LastSeq(), last.TurnNo
	if last.Open() {
		s.Turns--
	}
	return last
}

// deliver adds the message to the inbox. If it is a repeat, deliver returns the earlier message instead.
func (s *Sent) deliver(tx record.Tx, row record.Message) (earlier record.Message) {
	if row.RequestID != "" {
		if earlier = s.repeats(tx, row.RequestID); s.Repeated {
			return earlier
		}
	}
	last := s.stamp(tx, tx.Append(row))
	busy := last.Open() || last.InboxTo < s.InboxNo-1 // a runner may not have opened its turn yet
	if busy && !row.Origin.Automatic() && strings.EqualFold(strings.TrimSpace(row.Text), "stop") {
		tx.Order(record.Control{Kind: record.Wrap, TurnNo: s.Turns + 1, InboxTo: s.InboxNo})
	}
	return earlier
}
