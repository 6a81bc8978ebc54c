package tui

import (
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/spore"
)

// senderNote begins the note that precedes a message from anyone but a person.
const senderNote = "[spore] The next message is from: "

// transcript is as much of a conversation as has been read, as blocks. It is built from the record's lines, and events add
// to it.
type transcript struct {
	blocks []*block
	// firstEntry is where an earlier page would end. It is zero if there is none.
	firstEntry int64
	// turnNos maps each turn's id to its number. ended has the turns whose last block has been added.
	turnNos map[string]int64
	ended   map[int64]bool
	// unanswered are the calls with no result yet, and unstarted those whose start event has not come. Both are in order.
	unanswered, unstarted []*call
	lastReply             string
	lastReplyAt           time.Time
	// typed is what people have sent, oldest first.
	typed []string

	live
}

func newTranscript(page spore.Page) *transcript {
	t := &transcript{turnNos: map[string]int64{}, ended: map[int64]bool{}, live: live{calls: map[callKey]*call{}, cells: map[string]*cell{}}}
	if page.Earlier {
		t.firstEntry = page.Lines[0].EntryNo
	}
	t.append(page)
	return t
}

// prepend adds an earlier page, and returns how many blocks that made.
func (t *transcript) prepend(page spore.Page) int {
	earlier := newTranscript(page)
	t.blocks, t.firstEntry = append(earlier.blocks, t.blocks...), earlier.firstEntry
	return len(earlier.blocks)
}

func (t *transcript) append(page spore.Page) {
	lines := page.Lines
	for _, turn := range page.Turns {
		t.turnNos[turn.TurnID] = turn.TurnNo
		count := 0
		for count < len(lines) && lines[count].TurnNo <= turn.TurnNo {
			count++
		}
		t.addLines(lines[:count])
		if lines = lines[count:]; !turn.Open() && !t.ended[turn.TurnNo] {
			t.ended[turn.TurnNo] = true
			t.add(turn.EndedAt, drawEnding(turn)).closes = true
		}
	}
	t.addLines(lines)
}

func (t *transcript) add(at time.Time, draw drawing) *block {
	t.blocks = append(t.blocks, &block{at: at, draw: draw})
	return t.blocks[len(t.blocks)-1]
}

func (t *transcript) has(b *block) bool { return slices.Contains(t.blocks, b) }

// insert adds a block at the position for its time. One that is older than everything read so far is dropped.
func (t *transcript) insert(at time.Time, draw drawing) {
	i := len(t.blocks)
	for i > 0 && (t.blocks[i-1].at.After(at) || t.blocks[i-1].closes && t.blocks[i-1].at.Equal(at)) {
		i--
	}
	if i > 0 || t.firstEntry == 0 {
		t.blocks = slices.Insert(t.blocks, i, &block{at: at, draw: draw})
	}
}

func (t *transcript) addLines(lines []record.TurnLine) {
	from := ""
	for _, line := range lines {
		sender, names := strings.CutPrefix(line.Text, senderNote)
		switch {
		case line.Kind == record.NoteEntry && names:
			from = strings.TrimSuffix(sender, ".")
		case line.Kind == record.CompactionEntry:
			t.add(line.At, drawNote(dim, "·", "the history was compacted"))
			t.add(line.At, drawAside(line.Text))
		case line.Kind != record.MessageEntry:
			t.add(line.At, drawAside(line.Text))
		case line.Role == message.User:
			t.add(line.At, drawMessage(line.Text, from))
			if said, _ := splitAttachments(line.Text); from == "" && said != "" {
				t.typed = append(t.typed, said)
			}
			from = ""
		case line.Role == message.Assistant:
			t.addReply(line)
		case len(t.unanswered) > 0:
			answered := t.unanswered[0]
			answered.result, t.unanswered = &line.Message, t.unanswered[1:]
			answered.block.changed()
		}
	}
}

func (t *transcript) addReply(line record.TurnLine) {
	t.lastReplyAt = line.At
	if strings.TrimSpace(line.Thinking) != "" {
		t.add(line.At, drawAside(line.Thinking))
	}
	if strings.TrimSpace(line.Text) != "" {
		t.lastReply = line.Text
		t.add(line.At, drawReply(line.Text))
	}
	t.unanswered = nil
	for _, asked := range line.Calls {
		c := &call{Call: asked, turnNo: line.TurnNo}
		c.block = t.add(line.At, c.draw)
		t.unanswered, t.unstarted = append(t.unanswered, c), append(t.unstarted, c)
	}
}
