package markup

import (
	"bytes"
	"strings"

	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
	"golang.org/x/text/width"

	"github.com/spore/spore/pkg/base/plain"
)

// maxTableWidth is about what a phone shows of a fixed-width line without wrapping it.
const maxTableWidth = 48

// maxLabel is the longest heading of a column that is repeated for each row.
const maxLabel = 80

// table writes a narrow table as aligned columns, and a wide one as a short list for each row.
func (r *reader) table(table *gfm.Table, at place) {
	if r.marker != "" {
		r.begin(at)
	}
	var rows [][]Line
	var widths []int
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		cells := r.cells(row)
		for i, cell := range cells {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], columns(cell.Plain()))
		}
		rows = append(rows, cells)
	}
	total := 0
	for _, w := range widths {
		total += w + 2
	}
	if total-2 > maxTableWidth && len(rows) > 1 {
		r.records(rows[0], rows[1:], at)
		return
	}
	for n, cells := range rows {
		var line strings.Builder
		for i, cell := range cells {
			padding := strings.Repeat(" ", widths[i]-columns(cell.Plain()))
			if i < len(table.Alignments) && table.Alignments[i] == gfm.AlignRight {
				line.WriteString(padding + cell.Plain() + "  ")
			} else {
				line.WriteString(cell.Plain() + padding + "  ")
			}
		}
		if r.literal(strings.TrimRight(line.String(), " ")+"\n", Preformatted); n == 0 {
			r.literal(strings.Repeat("-", min(total-2, maxTableWidth)), Preformatted)
		}
	}
}

// cells returns the cells of a row. That includes any past the header's count, which the parser drops. A | inside code makes
// such cells.
func (r *reader) cells(row ast.Node) (cells []Line) {
	for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
		cells = append(cells, r.spansOf(cell, place{cell: true}, 0))
	}
	if last := row.LastChild(); last != nil && last.Lines().Len() > 0 {
		rest, _, _ := bytes.Cut(r.source[last.Lines().At(0).Stop:], []byte("\n"))
		if extra := strings.Trim(string(rest), "| \t"); extra != "" {
			cells = append(cells, Line{Spans: []Span{{Text: extra}}})
		}
	}
	return cells
}

func (r *reader) records(header []Line, rows [][]Line, at place) {
	at.indent = min(at.indent+2, maxIndent)
	var short []string
	for _, heading := range header {
		short = append(short, plain.Line(heading.Plain(), maxLabel))
	}
	for n, cells := range rows {
		r.marker = "• "
		for i, cell := range cells {
			if len(cell.Spans) == 0 {
				continue
			}
			if r.begin(at); i < len(header) && len(header[i].Spans) > 0 {
				label := short[i]
				if n == 0 {
					label = header[i].Plain()
				}
				r.add(label+":", Bold)
				r.add(" ", 0)
			}
			for _, span := range cell.Spans {
				r.add(span.Text, span.Style)
			}
		}
	}
	r.marker = ""
}

func columns(text string) (n int) {
	for _, r := range text {
		if n++; width.LookupRune(r).Kind() == width.EastAsianWide {
			n++
		}
	}
	return n
}
