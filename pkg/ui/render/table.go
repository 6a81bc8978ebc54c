package render

import (
	"io"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/spore/spore/pkg/base/plain"
)

// Table is rows in aligned columns. Each cell is shown as one line of plain text.
type Table struct {
	// Header is optional. A title that begins with > has its column aligned right.
	Header []string
	Colour bool
	// Width, unless zero, is the terminal's: the last column is cut to fit it.
	Width int
	rows  [][]Cell
}

// Cell is a table's text with a style.
type Cell struct {
	Text  string
	Style Style
}

const (
	cellLimit = 1000
	gutter    = "  "
	// minLastColumn is the least width of the last column, even on a terminal that is too narrow for it.
	minLastColumn = 20
)

// Add appends a row of unstyled cells.
func (t *Table) Add(texts ...string) {
	cells := make([]Cell, len(texts))
	for i, text := range texts {
		cells[i].Text = text
	}
	t.AddCells(cells...)
}

// AddCells appends a row.
func (t *Table) AddCells(cells ...Cell) {
	for i := range cells {
		cells[i].Text = plain.Line(cells[i].Text, cellLimit)
	}
	t.rows = append(t.rows, cells)
}

// Print writes the table, in one write.
func (t *Table) Print(to io.Writer) error {
	rows, right := t.rows, map[int]bool{}
	if len(t.Header) > 0 {
		header := make([]Cell, len(t.Header))
		for i, title := range t.Header {
			title, right[i] = strings.CutPrefix(title, ">")
			header[i] = Cell{plain.Line(title, cellLimit), Bold}
		}
		rows = append([][]Cell{header}, rows...)
	}
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], columns(cell.Text))
		}
	}
	var out strings.Builder
	for _, row := range rows {
		var line strings.Builder
		used := 0
		for i, cell := range row {
			padding := strings.Repeat(" ", widths[i]-columns(cell.Text))
			if t.Width > 0 && i == len(widths)-1 {
				cell.Text = plain.Line(cell.Text, max(t.Width-used, minLastColumn))
			}
			if text := cell.Style.Paint(t.Colour, cell.Text); right[i] {
				line.WriteString(padding + text + gutter)
			} else {
				line.WriteString(text + padding + gutter)
			}
			used += widths[i] + len(gutter)
		}
		out.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	_, err := io.WriteString(to, out.String())
	return err
}

// columns is how many cells of a terminal the text takes.
func columns(text string) (n int) {
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			n += 2
		default:
			n++
		}
	}
	return n
}
