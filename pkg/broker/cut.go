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
)

// floor bounds a conversation's tokens from below.
type floor struct {
	// words take at least a token each.
	words int64
	// passing is the most that an earlier count may hold and a later one not: reasoning, which templates drop, and files.
	passing int64
}

func (f *floor) add(m *message.Message) {
	f.words += words(m.Text)
	if m.Thinking != "" || strings.Contains(m.Native, "signature") || strings.Contains(m.Native, "encrypted") {
		f.passing += message.Tokens(m.Thinking) + message.Tokens(m.Native)
	}
	if len(m.Media) > 0 {
		f.passing += 4 * m.Tokens()
	}
}

// words counts the runs of letters and digits that follow white space.
func words(text string) (count int64) {
	apart := true
	for i := range len(text) {
		c := text[i]
		if letter := c | 0x20; apart && ('a' <= letter && letter <= 'z' || '0' <= c && c <= '9' || c >= 0x80) {
			count++
		}
		apart = c <= ' '
	}
	return count
}

// checkWhole fails a reply to a prompt that the server has counted as smaller than it can be.
func (c *conversation) checkWhole(m *model, counted int64, aside bool) error {
	v, least := c.views[m], c.least.words
	// A history only grows. That tells more, but not across a gateway's several tokenizers, or where tools are left out.
	if m.Price.Free() && !aside && v.counted > 0 {
		least = max(least, v.counted-c.least.passing+c.least.words-v.countedWords)
	}
	if m.script != nil || least < smallestWindow || counted < leastCount || counted >= least-least/50 {
		return nil
	}
	if m.Price.Window == 0 {
		m.Price.Window = 1 << bits.Len64(uint64(max(counted, v.counted, smallestWindow)-1)) //nolint:gosec // positive
	}
	return &llm.Error{Fault: fault.New(fault.ContextOverflow,
		"%s: the server cut the prompt without saying so: it counted %d tokens of at least %d", m.Model, counted, least)}
}
