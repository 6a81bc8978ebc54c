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
	// leastCount is below any real count of a prompt. Some gateways report 1 for want of a figure.
	leastCount = 64
	// leastGuestCount is below a third-party agent's instructions and tools, which a server keeps when it cuts.
	leastGuestCount = 1024
)

// floor bounds a conversation's tokens from below.
type floor struct {
	// words take at least a token each.
	words int64
	// passing is the most that an earlier count may hold and a later one not: reasoning, which templates drop, and files.
	passing int64
}

func (f *floor) add(m *message.Message) {
	f.words += message.Words(m.Text)
	if m.Thinking != "" || strings.Contains(m.Native, "signature") || strings.Contains(m.Native, "encrypted") {
		f.passing += message.Tokens(m.Thinking) + message.Tokens(m.Native)
	}
	if len(m.Media) > 0 {
		f.passing += 4 * m.Tokens()
	}
}

// checkWhole fails a reply to a prompt that the server has counted as smaller than it can be.
func (c *conversation) checkWhole(m *model, counted int64, aside bool) error {
	v, least := c.views[m], c.least.words
	// A history only grows. That tells more, but not across a gateway's several tokenizers, or where tools are left out.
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
