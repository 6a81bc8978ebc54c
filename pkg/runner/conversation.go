package runner

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/protocol/toolspec"
	"github.com/spore/spore/pkg/record"
)

const (
	// maxUnsentBytes bounds the new messages that are sent within a model call. Past it, loading a file is cheaper.
	maxUnsentBytes = 1 << 20
	// neverSigned is a Context.Signed that no entry reaches.
	neverSigned = math.MaxInt64
)

// conversation keeps the broker's context equal to the record's. It holds only an outline of the messages.
type conversation struct {
	run     *run
	prompt  protocol.Prompt
	state   record.Context
	outline []record.Entry
	// fixed is the size of the system prompt and the tools, in tokens.
	fixed int64
	// trim, if set, is what the outline and the broker's context leave out of the record's.
	trim *trim
	// unaffordable says that the run has no money for a summary of this context.
	unaffordable bool

	unsent      []message.Message
	unsentBytes int
}

func (r *run) openConversation() error {
	c := &conversation{run: r, prompt: protocol.Prompt{System: strings.Join(r.system, "\n\n"), Tools: toolspec.Specs(r.def.Tools)}}
	r.talk = c
	// A sub-agent that never saw its file would still answer, and that answer would be saved.
	c.prompt.KeepMedia = r.turn.row.Origin == record.Spawned && !r.def.RunsCommands()
	hash, size := promptHash(c.prompt)
	c.prompt.CacheKey, c.fixed = hash, size
	if r.schema != nil { // it differs from turn to turn, and is no part of what signatures cover
		c.prompt.Schema = r.schema.Text
	}

	err := r.turn.rec.Write(func(tx record.Tx) {
		tx.Prompt(r.Run, r.def.Text, c.prompt)
		c.state = tx.Context(r.CellNo)
		if c.state.Prompt != hash {
			c.state.Prompt = hash
			c.rebase(tx)
		}
	})
	if err != nil {
		return err
	}
	return c.load()
}

func promptHash(prompt protocol.Prompt) (hash string, tokens int64) {
	encoded, _ := json.Marshal(prompt)
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:12]), message.Tokens(string(encoded))
}

// rebase must follow a change of the prompt or of the history. The signed reasoning in the existing messages is then no longer
// valid, and nor is the provider's last count of tokens.
func (c *conversation) rebase(tx record.Tx) {
	c.state.Signed = tx.LastEntry() + 1
	c.state.Counted, c.state.CountedMessages = 0, 0
}

// load replaces the broker's context with the record's, without what a trim leaves out.
func (c *conversation) load() error {
	file, err := rpc.MemoryFile("context")
	if err != nil {
		return err
	}
	defer file.Close()
	state := c.shown()
	var lead []record.Entry
	if c.trim != nil && c.trim.lead != "" {
		message := message.Message{Role: message.User, Text: c.trim.lead}
		lead = []record.Entry{{TurnNo: c.run.TurnNo, Role: message.Role, Tokens: message.Tokens()}}
		if err := json.NewEncoder(file).Encode(message); err != nil {
			return err
		}
	}
	if err := c.run.turn.rec.Read(func(tx record.Tx) { c.outline = slices.Insert(tx.Replay(c.run.CellNo, state, file), 0, lead...) }); err != nil {
		return err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	c.unsent, c.unsentBytes = nil, 0
	prompt := c.prompt
	if state.Model == c.run.def.Model {
		prompt.Known, prompt.KnownMessages, prompt.CachedAt = state.Counted, state.CountedMessages, state.CountedAt
	}
	return c.run.model.Call(c.run.ctx, protocol.BrokerLoad, prompt, nil, file)
}

func (c *conversation) say(tx record.Tx, kind record.EntryKind, message message.Message) {
	c.outline = append(c.outline, tx.Say(c.run.Run, c.run.budget.round(), kind, message))
	c.unsent = append(c.unsent, message)
	c.unsentBytes += len(message.Text)
	for _, media := range message.Media {
		c.unsentBytes += len(media.Data)
	}
}

func (c *conversation) note(tx record.Tx, text string) { c.say(tx, record.NoteEntry, note(text)) }

// takeUnsent returns the messages that the broker does not have yet.
func (c *conversation) takeUnsent() ([]message.Message, error) {
	if c.unsentBytes > maxUnsentBytes {
		return nil, c.load()
	}
	unsent := c.unsent
	c.unsent, c.unsentBytes = nil, 0
	return unsent, nil
}

// replied counts a reply, and stores the provider's count of the context's tokens.
func (c *conversation) replied(tx record.Tx, result *protocol.ModelResult) {
	c.state.Replies++
	if charges := result.Charges; len(charges) > 0 && c.trim == nil {
		if last := charges[len(charges)-1]; !last.Estimated && last.Usage.Prompt() > 0 {
			c.state.Counted, c.state.CountedMessages = last.Usage.Prompt(), len(c.outline)
			c.state.CountedAt, c.state.Model, c.state.Window = time.Now().UnixMilli(), last.Model, result.Window
		}
	}
	tx.SetContext(c.run.CellNo, c.state)
}

// tokens is the size of the next request: the provider's last count, and a guess at the rest.
func (c *conversation) tokens() int64 {
	if c.trim != nil || c.state.Counted == 0 || c.state.CountedMessages > len(c.outline) {
		return c.fixed + sumTokens(c.outline)
	}
	return c.state.Counted + sumTokens(c.outline[c.state.CountedMessages:])
}

func sumTokens(entries []record.Entry) (total int64) {
	for _, entry := range entries {
		total += entry.Tokens
	}
	return total
}
