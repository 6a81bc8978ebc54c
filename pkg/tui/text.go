package tui

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/ui/render"
)

// Only the terminal's own palette is used, so a light theme and a dark one both work.
const (
	normal render.Style = ""
	bold                = render.Bold
	dim                 = render.Dim
	red                 = render.Red
	green               = render.Green
	yellow              = render.Yellow
	accent render.Style = "36"
	strong render.Style = "1;36"
	aside  render.Style = "2;3"
)

const (
	// maxShown is the most characters of one text that are laid out.
	maxShown = 200_000
	tab      = "    "
)

// paint always adds colour. Bubble Tea removes what the terminal cannot show, or the user does not want.
func paint(style render.Style, text string) string { return style.Paint(true, text) }

// clean makes untrusted text safe to lay out.
func clean(text string) string {
	head := plain.Head(text, maxShown)
	if len(head) < len(text) {
		head += "\n… spore log has the rest"
	}
	return strings.ReplaceAll(plain.Text(head), "\t", tab)
}

// spelledOut writes out as escapes the characters that clean would drop. It is for text that a person must approve.
func spelledOut(text string) string {
	var shown strings.Builder
	for _, r := range text {
		if r == '\n' || unicode.IsPrint(r) {
			shown.WriteRune(r)
		} else {
			shown.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return shown.String()
}

// code is like clean, for the lines of a file. It spells out escape sequences, which could hide code that runs.
func code(text string) string {
	return clean(spelledOut(strings.NewReplacer("\t", tab, "\r\n", "\n").Replace(text)))
}

// wrap lays out untrusted text in one style.
func wrap(style render.Style, text string, width int) []string {
	lines := strings.Split(ansi.Wrap(strings.TrimRight(clean(text), " \n"), max(width, 1), ""), "\n")
	for i, line := range lines {
		lines[i] = paint(style, line)
	}
	return lines
}

// hangingIndent puts first before the first line, and rest before the others.
func hangingIndent(first, rest string, lines []string) []string {
	hung := make([]string, len(lines))
	for i, line := range lines {
		hung[i], first = first+line, rest
	}
	return hung
}

// fold keeps about limit lines, unless open.
func fold(lines []string, limit int, open bool) []string {
	if open || len(lines) <= limit+1 {
		return lines
	}
	return append(lines[:limit:limit], paint(dim, "… "+short.Plural(len(lines)-limit, "more line")+" (ctrl+o)"))
}

// foldMiddle is like fold, but keeps the end, where a command prints its result.
func foldMiddle(lines []string, limit int, open bool) []string {
	if open || len(lines) <= limit+1 {
		return lines
	}
	return slices.Concat(lines[:1], []string{paint(dim, "… "+short.Plural(len(lines)-limit, "more line")+" (ctrl+o)")}, lines[len(lines)-limit+1:])
}

func cut(line string, width int) string { return ansi.Truncate(line, max(width, 0), "…") }

// oneLine fits untrusted text on one line of at most width columns.
func oneLine(text string, width int) string { return cut(plain.Line(text, max(width, 1)), width) }

// spread puts right at the right edge, and shortens left to make room.
func spread(left, right string, width int) string {
	room := width - ansi.StringWidth(right)
	left = cut(left, room-1)
	return left + strings.Repeat(" ", max(room-ansi.StringWidth(left), 0)) + right
}

// dotted joins the parts that are not empty.
func dotted(parts ...string) (line string) {
	for _, part := range parts {
		if line != "" && part != "" {
			line += " · "
		}
		line += part
	}
	return line
}
