package tui

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"
)

const wheelLines = 3

// scroll is which part of the conversation is in view.
type scroll struct {
	// held keeps top in place. Otherwise the view follows the end.
	held bool
	top  place
	// open unfolds every block.
	open bool
}

// place is a line of a block.
type place struct{ block, line int }

// blocks are all that can be scrolled through.
func (s *screen) blocks() []*block {
	if s.running() && s.transcript.streaming() {
		return slices.Concat(s.transcript.blocks, []*block{s.transcript.draft}, s.tail)
	}
	return slices.Concat(s.transcript.blocks, s.tail)
}

func (s *screen) layout(b *block) []string { return b.layout(max(s.width-1, 1), s.scroll.open) }

// move returns the place some lines further down, or up if lines is negative. It lays out only the blocks that it passes.
func (s *screen) move(blocks []*block, from place, lines int) place {
	at := place{from.block, from.line + lines}
	for at.line < 0 && at.block > 0 {
		at.block--
		at.line += len(s.layout(blocks[at.block]))
	}
	for at.block < len(blocks) && at.line >= len(s.layout(blocks[at.block])) {
		at.line -= len(s.layout(blocks[at.block]))
		at.block++
	}
	return place{at.block, max(at.line, 0)}
}

// top returns the first place in a view of this many rows. A view that has reached the end follows the end again.
func (s *screen) top(blocks []*block, rows int) place {
	if s.scroll.held && s.scroll.top.block < len(blocks) && s.move(blocks, s.scroll.top, rows).block < len(blocks) {
		return s.move(blocks, s.scroll.top, 0)
	}
	s.scroll.held = false
	return s.move(blocks, place{block: len(blocks)}, -rows)
}

func (s *screen) conversation(rows int) []string {
	blocks := s.blocks()
	var lines []string
	for at := s.top(blocks, rows); at.block < len(blocks) && len(lines) < rows; at = (place{block: at.block + 1}) {
		all := s.layout(blocks[at.block])[at.line:]
		lines = append(lines, all[:min(len(all), rows-len(lines))]...)
	}
	return append(lines, make([]string, rows-len(lines))...)
}

func (s *screen) rows() int {
	below, _ := s.below()
	return max(s.height-len(below), 0)
}

// scrollBy scrolls the view. At the top of what has been read, it reads an earlier page.
func (s *screen) scrollBy(lines int) {
	blocks := s.blocks()
	from := s.top(blocks, s.rows())
	if s.move(blocks, from, lines-1) == s.move(blocks, place{}, 0) && s.transcript.firstEntry != 0 {
		if page, err := s.host.PageBefore(s.name, s.transcript.firstEntry, pageLines); err != nil {
			s.outcome.err = err
		} else {
			from.block += s.transcript.prepend(page)
			blocks = s.blocks()
		}
	}
	s.scroll.held, s.scroll.top = true, s.move(blocks, from, lines)
}

func (s *screen) unfoldAll() {
	s.scroll.open, s.scroll.top.line = !s.scroll.open, 0
	for _, b := range s.transcript.blocks {
		b.flipped = false
	}
}

func (s *screen) point(message tea.MouseMsg) {
	_, clicked := message.(tea.MouseClickMsg)
	switch mouse := message.Mouse(); {
	case mouse.Button == tea.MouseWheelUp:
		s.scrollBy(-wheelLines)
	case mouse.Button == tea.MouseWheelDown:
		s.scrollBy(wheelLines)
	case clicked && mouse.Button == tea.MouseLeft && mouse.Y < s.rows():
		blocks := s.blocks()
		top := s.top(blocks, s.rows())
		if at := s.move(blocks, top, mouse.Y); at.block < len(blocks) {
			if blocks[at.block].flipped = !blocks[at.block].flipped; at.block == top.block {
				top.line = 0
			}
			s.scroll.held, s.scroll.top = true, top
		}
	}
}

// shown is the output of a slash command. It is added to the conversation on this screen only.
type shown struct {
	of   *transcript
	draw drawing
}

// show adds the output, and scrolls to its start if it is longer than the view.
func (s *screen) show(m shown) {
	if m.of != s.transcript {
		return
	}
	s.scroll.held, s.scroll.top = true, place{block: len(s.transcript.blocks)}
	s.transcript.add(time.Now(), m.draw)
}
