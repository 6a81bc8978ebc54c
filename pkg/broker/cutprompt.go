package broker

import (
	"math/bits"
	"strings"

	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/message"
)

// Some servers drop the start of a prompt that does not fit, and answer as if nothing had happened.
// Only their count of the prompt gives that away.

const (
	// smallestWindow is the least that any server cuts a prompt to. A shorter prompt is never suspected.
	smallestWindow = 2048
	// leastCount is below any real count of a prompt. Some gateways report 1 when they have no figure.
	leastCount = 64
	// leastGuestCount is below any real count of a third-party agent's prompt. A server that cuts a prompt still keeps the agent's
	// instructions and tools.
	leastGuestCount = 1024
)

// tokenBound is a lower bound on a conversation's tokens.
type tokenBound struct {
	// words take at least a token each.
	words int64
	// passing is the most tokens that an earlier count may include and a later one may not. Those are files, and the reasoning
	// that templates drop.
	passing int64
}

func (f *tokenBound) add(m *message.Message) {
	f.words += message.Words(m.Text)
	if m.Thinking != "" || strings.Contains(m.Native, "signature") || strings.Contains(m.Native, "encrypted") {
		f.passing += message.Tokens(m.Thinking) + message.Tokens(m.Native)
	}
	if len(m.Media) > 0 {
		f.passing += 4 * m.Tokens()
	}
}

// checkWhole fails a reply if the server counted fewer tokens in the prompt than is possible. The server must then have cut the
// prompt.
func (c *conversation) checkWhole(m *model, counted int64, aside bool) error {
	v, least := c.views[m], c.least.words
	// A history only grows, so the last count gives a tighter bound. That does not work for a gateway with several tokenizers, or
	// for an aside. An aside forbids tool calls, so a server may leave the tools out of its prompt.
	if m.own != nil && m.Price.Free() && !aside && v.counted > 0 {
		least = max(least, v.counted-c.least.passing+c.least.words-v.countedWords)
	}
	if m.script != nil || !isCut(counted, least) {
		return nil
	}
	if m.Price.Window == 0 {
		m.Price.Window = 1 << bits.Len64(uint64(max(counted, v.counted, smallestWindow)-1)) //nolint:gosec // positive
	}
	return errCut(m, counted, least)
}

func isCut(counted, least int64) bool {
	return least >= smallestWindow && counted >= leastCount && counted < least-least/50
}

func errCut(m *model, counted, least int64) error {
	return &llm.Error{Fault: fault.New(fault.ContextOverflow,
		"%s: the server cut the prompt without saying so: it counted %d tokens of at least %d", m.Model, counted, least)}
}
