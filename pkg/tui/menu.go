package tui

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/spore"
)

const (
	maxMenuRows = 8
	noChoice    = -1
)

// item is a row of a menu. Its texts may be untrusted.
type item struct {
	label, detail string
	choose        func() tea.Cmd
}

// picker is a menu that is narrowed by typing.
type picker struct {
	title, filter string
	items         []item
	// other, if set, is called with a filter that matches nothing.
	other func(typed string) tea.Cmd
}

// matches returns the items whose label contains the filter, and then those whose detail does.
func (p *picker) matches() (items []item) {
	holds := func(text string) bool { return strings.Contains(strings.ToLower(text), strings.ToLower(p.filter)) }
	var byDetail []item
	for _, i := range p.items {
		if holds(i.label) {
			items = append(items, i)
		} else if holds(i.detail) {
			byDetail = append(byDetail, i)
		}
	}
	if items = append(items, byDetail...); len(items) == 0 && p.other != nil {
		return []item{{p.filter, "as typed", func() tea.Cmd { return p.other(p.filter) }}}
	}
	return items
}

func (s *screen) pick(title string, items []item) {
	s.picker, s.choice = &picker{title: title, items: items}, 0
}

// resetChoice selects the first row of a menu. In a request for approval it selects none, so that a key meant for a message
// cannot answer it.
func (s *screen) resetChoice() {
	if s.choice = 0; s.picker == nil && s.input.empty() {
		s.choice = noChoice
	}
}

// menu returns the menu to show: a picker's items, the files for a mention, the commands that start with the line, or the
// answers to a request.
func (s *screen) menu() (items []item) {
	typed := s.input.area.Value()
	switch {
	case s.picker != nil:
		return s.picker.matches()
	case s.completing():
		return s.fileMenu()
	case isCommand(typed) && s.input.back == 0:
		for _, c := range commands() {
			if strings.HasPrefix("/"+c.name, typed) {
				at := len(items)
				if "/"+c.name == typed {
					at = 0 // an exact match goes first, or /mode would run /model
				}
				items = slices.Insert(items, at, item{c.usage(), c.help, func() tea.Cmd { return s.complete(c) }})
			}
		}
	case typed == "" && len(s.approvals) > 0:
		asked := s.approvals[0]
		answer := func(allow, always bool) func() tea.Cmd {
			return func() tea.Cmd {
				s.choice = noChoice
				_, s.outcome.err = s.host.Answer(s.name, spore.Answer{ApprovalNo: asked.ApprovalNo, Allow: allow, Always: always, Origin: record.Person})
				s.feed.refresh()
				return nil
			}
		}
		return []item{{"Allow", "this once", answer(true, false)}, {"Always allow", asked.Scope() + ", from now on", answer(true, true)}, {"Deny", "", answer(false, false)}}
	}
	return items
}

func (s *screen) pressInMenu(key tea.KeyPressMsg) (cmd tea.Cmd, taken bool) {
	items := s.menu()
	if len(items) == 0 && s.picker == nil {
		return nil, false
	}
	chosen := s.choice >= 0 && s.choice < len(items)
	switch name := key.String(); {
	case name == "down" && len(items) > 0:
		s.choice = (s.choice + 1) % len(items)
	case name == "up" && len(items) > 0:
		s.choice = (max(s.choice, 0) + len(items) - 1) % len(items)
	case chosen && (name == "enter" || name == "tab" && s.picker == nil && s.completing()):
		choose := items[s.choice].choose
		s.picker = nil
		s.resetChoice()
		return choose(), true
	case name == "tab" && chosen && s.picker == nil && !s.input.empty():
		s.input.set(strings.Fields(items[s.choice].label)[0] + " ")
	case name == "esc" && s.picker == nil && s.completing():
		s.completion.closed = true
	case s.picker == nil:
		return nil, false
	case name == "esc" || name == "ctrl+c" || name == "ctrl+p":
		s.picker = nil
		s.resetChoice()
	case name == "backspace":
		s.picker.filter, s.choice = plain.Head(s.picker.filter, utf8.RuneCountInString(s.picker.filter)-1), 0
	case key.Text != "":
		s.picker.filter, s.choice = s.picker.filter+key.Text, 0
	}
	return nil, true
}

func (s *screen) drawMenu() (lines []string) {
	items := s.menu()
	rows := min(len(items), maxMenuRows, max(s.height/3, 1))
	labelWidth := 0
	for _, i := range items {
		labelWidth = max(labelWidth, ansi.StringWidth(i.label))
	}
	if labelWidth = min(labelWidth, s.width-4); slices.ContainsFunc(items, func(i item) bool { return i.detail != "" }) {
		labelWidth = min(labelWidth, s.width/2)
	}
	first := max(min(s.choice-rows/2, len(items)-rows), 0)
	for n, i := range items[first : first+rows] {
		mark, style := "  ", normal
		if first+n == s.choice {
			mark, style = "› ", strong
		}
		label := spread(oneLine(i.label, labelWidth), "", labelWidth+2)
		lines = append(lines, paint(style, mark+label)+paint(dim, oneLine(i.detail, s.width-labelWidth-5)))
	}
	if rows < len(items) {
		lines = append(lines, paint(dim, fmt.Sprintf("  %d of %d", s.choice+1, len(items))))
	}
	if s.picker != nil && len(items) == 0 {
		lines = append(lines, paint(dim, "  nothing matches"))
	}
	return lines
}
