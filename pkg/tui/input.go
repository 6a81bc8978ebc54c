package tui

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

const (
	maxInputRows   = 10
	maxInlineBytes = 2000
)

// input is the message being written.
type input struct {
	area          textarea.Model
	width, height int
	// pastes pairs each label in the area with the text that it stands for.
	pastes []string
	// history is oldest first. While it is browsed, back is the position from its end, and stash has what was being typed.
	history []string
	back    int
	stash   string
}

func newInput() *input {
	area := textarea.New()
	area.ShowLineNumbers, area.DynamicHeight, area.MinHeight, area.MaxWidth, area.MaxContentHeight = false, true, 1, 0, math.MaxInt32
	area.KeyMap.InsertNewline.SetKeys("alt+enter", "shift+enter", "ctrl+j")
	area.KeyMap.Paste.SetEnabled(false)
	area.SetVirtualCursor(false)
	area.SetPromptFunc(2, func(at textarea.PromptInfo) string {
		if at.LineNumber == 0 {
			return paint(strong, "› ")
		}
		return "  "
	})
	area.SetStyles(textarea.Styles{
		Focused: textarea.StyleState{Placeholder: lipgloss.NewStyle().Faint(true), Selection: lipgloss.NewStyle().Reverse(true)},
		Cursor:  textarea.CursorStyle{Blink: true},
	})
	area.Focus()
	in := &input{area: area}
	in.resize(80, 24)
	return in
}

func (in *input) resize(width, height int) {
	if width != in.width || height != in.height {
		in.width, in.height, in.area.MaxHeight = width, height, max(min(maxInputRows, height/3), 1)
		in.area.SetWidth(width)
	}
}

func (in *input) empty() bool { return in.area.Value() == "" }

// message returns the text to send, with each paste's label replaced by its text.
func (in *input) message() string { return strings.NewReplacer(in.pastes...).Replace(in.area.Value()) }

// insert inserts text at the cursor. It inserts a label instead if the text is long, or if the text area would alter it, as
// it does tabs.
func (in *input) insert(text string) {
	lines := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1
	if len(text) > maxInlineBytes || lines > maxInputRows || strings.ContainsAny(text, "\t\ufffd") || plain.Text(text) != text {
		label := fmt.Sprintf("[paste %d: %s]", len(in.pastes)/2+1, short.Plural(lines, "line"))
		in.pastes, text = append(in.pastes, label, text), label
	}
	in.area.InsertString(text)
}

// insertWord inserts text, with a space before it if it would follow a word.
func (in *input) insertWord(text string) {
	if before := in.beforeCursor(); before != "" && !strings.HasSuffix(before, " ") {
		text = " " + text
	}
	in.area.InsertString(text)
}

// beforeCursor is the cursor's line as far as the cursor.
func (in *input) beforeCursor() string {
	return plain.Head(strings.Split(in.area.Value(), "\n")[in.area.Line()], in.area.Column())
}

func (in *input) replaceBeforeCursor(old, text string) {
	for range old {
		in.area, _ = in.area.Update(tea.KeyPressMsg{Code: tea.KeyBackspace})
	}
	in.area.InsertString(text)
}

func (in *input) set(text string) {
	in.area.Reset()
	in.pastes = nil
	in.insert(text)
}

// clear empties the input, and keeps its text in the history.
func (in *input) clear() {
	if text := in.message(); text != "" && (len(in.history) == 0 || in.history[len(in.history)-1] != text) {
		in.history = append(in.history, text)
	}
	in.back = 0
	in.set("")
}

func (in *input) setHistory(texts []string) {
	in.history, in.back = slices.Compact(slices.Clone(texts)), 0
}

// browse moves through the history: back for a step of 1, and forward for -1. It does so only if the cursor is on the first
// or last row, and reports whether it did.
func (in *input) browse(step int) bool {
	row := in.area.LineInfo()
	atEdge := in.area.Line() == 0 && row.RowOffset == 0
	if step < 0 {
		atEdge = in.area.Line() == in.area.LineCount()-1 && row.RowOffset >= row.Height-1
	}
	if !atEdge || in.back+step < 0 || in.back+step > len(in.history) {
		return false
	}
	if in.back == 0 {
		in.stash = in.message()
	}
	if in.back += step; in.back == 0 {
		in.set(in.stash)
	} else {
		in.set(in.history[len(in.history)-in.back])
	}
	return true
}

// edited is the message as the user's editor left it.
type edited struct {
	text string
	err  error
}

func (in *input) edit() tea.Cmd {
	before := in.message()
	file, err := os.CreateTemp("", "spore-message-*.md")
	if err != nil {
		return func() tea.Msg { return outcome{err: err} }
	}
	defer file.Close()
	finish := func(err error) tea.Msg {
		defer func() { _ = os.Remove(file.Name()) }()
		var after []byte
		if err == nil {
			after, err = textfile.Read(file.Name(), spore.MaxMessageBytes)
		}
		if err != nil {
			return edited{before, fmt.Errorf("the editor failed: %w", err)}
		}
		return edited{text: strings.TrimRight(string(after), "\r\n")}
	}
	if _, err := file.WriteString(before); err != nil {
		return func() tea.Msg { return finish(err) }
	}
	return tea.ExecProcess(cli.Editor(file.Name()), finish)
}
