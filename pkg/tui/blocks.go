package tui

import (
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/event/eventtext"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/render"
)

const foldedMessageLines = 12

// A drawing returns the lines of a block, folded or open. It may return none.
type drawing func(width int, open bool) []string

// block is one thing in the conversation. It is laid out only once it comes into view.
type block struct {
	at   time.Time
	draw drawing
	// closes marks the last block of a turn.
	closes bool
	// flipped is set by a click. It opens this block if the rest are folded, and folds it if they are open.
	flipped bool

	lines []string
	width int
	open  bool
}

func (b *block) layout(width int, open bool) []string {
	if open = open != b.flipped; b.width != width || b.open != open {
		if b.lines, b.width, b.open = b.draw(width, open), width, open; len(b.lines) > 0 {
			b.lines = append(b.lines, "")
		}
	}
	return b.lines
}

func (b *block) changed() { b.width = 0 }

// attachmentNote is how the runner tells the model of a file, after the text of its message.
var attachmentNote = regexp.MustCompile(`(?m)^\[spore\] Attached, as data: "(.*)" \(\d+ bytes\)`)

func splitAttachments(text string) (said, attached string) {
	if at := attachmentNote.FindStringIndex(text); at != nil {
		return strings.TrimRight(text[:at[0]], "\n"), text[at[0]:]
	}
	return text, ""
}

func drawMessage(text, from string) drawing {
	return func(width int, open bool) []string {
		said, attached := splitAttachments(text)
		lines := fold(wrap(bold, said, width-2), foldedMessageLines, open)
		if open && attached != "" {
			lines = append(lines, wrap(dim, attached, width-2)...)
		} else {
			for _, file := range attachmentNote.FindAllStringSubmatch(attached, -1) {
				lines = append(lines, paint(dim, oneLine("+ "+filepath.Base(file[1]), width-2)))
			}
		}
		if from != "" {
			lines = append([]string{paint(dim, oneLine("from "+from, width-2))}, lines...)
		}
		return hangingIndent(paint(accent, "┃ "), paint(accent, "┃ "), lines)
	}
}

func drawReply(text string) drawing {
	return func(width int, _ bool) []string { return indent(markdown(text, width-2)) }
}

// drawAside draws what is shown only when blocks are open: reasoning, and spore's notes to the agent.
func drawAside(text string) drawing {
	return func(width int, open bool) []string {
		if !open {
			return nil
		}
		return indent(wrap(aside, text, width-2))
	}
}

func drawNote(style render.Style, mark, text string) drawing {
	return func(width int, _ bool) []string {
		return hangingIndent(paint(style, mark+" "), "  ", wrap(style, text, width-2))
	}
}

func indent(lines []string) []string { return hangingIndent("  ", "  ", lines) }

// drawEnding says how a turn ended, what it delivered and what it took.
func drawEnding(turn spore.Turn) drawing {
	return func(width int, open bool) (lines []string) {
		say := func(style render.Style, mark, text string) {
			lines = append(lines, drawNote(style, mark, text)(width, open)...)
		}
		switch reason := turn.StopReason; {
		case reason == event.Question:
			lines = append(hangingIndent(paint(yellow, "? "), "  ", markdown(turn.Output, width-2)), "")
		case reason == event.Answer && turn.Origin == record.Compacting:
			say(accent, "·", turn.Output)
		case reason == event.Quiet:
			say(dim, "·", "nothing to say: "+turn.Because)
		case reason == event.Cancelled:
			say(yellow, "■", "stopped")
		case reason.IsSoft():
			say(yellow, "!", "wrapped up at "+string(reason))
		case reason != event.Answer:
			say(red, "✗", strings.TrimSuffix(dotted(string(reason), string(turn.Error))+": "+turn.Detail, ": "))
		}
		for _, file := range turn.Deliverables {
			say(green, "→", file.Path+" ("+short.Bytes(file.Bytes)+")")
		}
		if turn.MoreDeliverables > 0 {
			say(green, "→", "and "+short.Plural(int64(turn.MoreDeliverables), "more file"))
		}
		cost := short.Money(turn.TreeMicros)
		if !turn.Settled {
			cost = "about " + cost
		}
		say(dim, " ", dotted("turn "+eventtext.Amount(event.Rounds, float64(turn.TurnNo)), short.Plural(turn.Rounds, "round"), cost, short.Duration(turn.EndedAt.Sub(turn.StartedAt))))
		return lines
	}
}

func drawWaiting(text string) drawing {
	return func(width int, _ bool) []string {
		return []string{paint(dim, "┃ "+oneLine(text, width-12)+" (waiting)")}
	}
}

func drawApproval(asked spore.Approval) drawing {
	return func(width int, _ bool) []string {
		bar := paint(yellow, "┃ ")
		lines := append([]string{paint(yellow, "May the agent do this?")}, wrap(bold, spelledOut(asked.Title), width-2)...)
		if asked.Rules() != nil && ansi.StringWidth(asked.Scope()) > width/2 { // the menu would cut it short
			lines = append(lines, wrap(dim, "Always would allow "+asked.Scope(), width-2)...)
		}
		return hangingIndent(bar, bar, lines)
	}
}

func drawWelcome(details spore.Details) drawing {
	return func(width int, _ bool) []string {
		lines := []string{"", paint(strong, oneLine(details.Name, width-2))}
		if details.Description != "" {
			lines = append(lines, wrap(normal, details.Description, width-2)...)
		}
		places := "workspace " + details.Dir
		if details.Definition != nil {
			for _, grant := range details.Definition.Writes {
				places += "\nmay change " + grant.Path
			}
		}
		lines = append(lines, wrap(dim, places+"\n\nEnter sends a message. / lists the commands, and /help the keys.", width-2)...)
		return indent(lines)
	}
}
