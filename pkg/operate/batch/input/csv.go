package input

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
)

// readCSV reads the rows of a CSV file, whose first row names the columns.
func readCSV(text *bufio.Reader, row func(int, []Field) error) error {
	separator, skipped, err := separatorOf(text)
	if err != nil {
		return err
	}
	room := &io.LimitedReader{R: text}
	rows := csv.NewReader(room)
	rows.Comma, rows.FieldsPerRecord, rows.TrimLeadingSpace = separator, -1, separator != '\t'
	var names []string
	for line := skipped; ; {
		room.N = MaxRowBytes
		cells, err := rows.Read()
		switch failure, misquoted := errors.AsType[*csv.ParseError](err); {
		case room.N == 0:
			return atLine(line+1, textfile.TooLarge("the row", MaxRowBytes).Hint("look for a quote that is not closed"))
		case misquoted:
			return atLine(skipped+failure.StartLine, fault.New(fault.Usage, "%w", failure.Err).Hint("put a cell that has a quote within quotes, and double that quote"))
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		line, _ = rows.FieldPos(0)
		line += skipped
		for len(cells) > 0 && strings.TrimSpace(cells[len(cells)-1]) == "" {
			cells = cells[:len(cells)-1]
		}
		switch {
		case len(cells) == 0:
		case slices.ContainsFunc(cells, func(cell string) bool { return !utf8.ValidString(cell) }):
			return notUTF8(line)
		case slices.ContainsFunc(cells, func(cell string) bool { return strings.Contains(cell, "\x00") }):
			return atLine(line, fault.New(fault.Usage, "it has a NUL byte").Hint("save the file as \"CSV UTF-8\""))
		case names == nil:
			if names, err = header(cells); err != nil {
				return atLine(line, err)
			}
		case len(cells) > len(names):
			return atLine(line, fault.New(fault.Usage, "it has %d cells, and the first row names %d", len(cells), len(names)).
				Hint("remove any title above the names of the columns, and put a cell that has %q within quotes", separator))
		case unnamed(names, cells) > 0:
			return atLine(line, fault.New(fault.Usage, "column %d has a value and no name", unnamed(names, cells)+1).Hint("name every column in the first row, with no row above it"))
		default:
			if err := row(line, fieldsOf(names, cells)); err != nil {
				return err
			}
		}
	}
}

// unnamed returns the index of a value whose column has no name, or 0. The first column needs no name, because R and pandas
// write row names there.
func unnamed(names, cells []string) int {
	for i := 1; i < len(cells); i++ {
		if names[i] == "" && strings.TrimSpace(cells[i]) != "" {
			return i
		}
	}
	return 0
}

func fieldsOf(names, cells []string) []Field {
	fields := make([]Field, 0, len(names))
	for i, name := range names {
		field := Field{Name: name}
		if i < len(cells) {
			field.Value = strings.TrimSpace(cells[i])
		}
		if name == "" && field.Value == "" {
			continue
		} else if name == "" {
			field.Name = "row"
		}
		fields = append(fields, field)
	}
	return fields
}

func header(cells []string) (names []string, err error) {
	seen := map[string]bool{}
	for _, cell := range cells {
		name := strings.TrimSpace(cell)
		if name != "" && seen[strings.ToLower(name)] {
			return nil, fault.New(fault.Usage, "two columns are named %.80q", name).Hint("the first row names the columns, each differently")
		}
		names, seen[strings.ToLower(name)] = append(names, name), true
	}
	return names, nil
}

// separatorOf finds a CSV file's separator. It uses Excel's "sep=;" line if there is one. Otherwise it takes the commonest
// separator in the first row, outside quotes.
func separatorOf(text *bufio.Reader) (separator rune, skippedLines int, err error) {
	head, _ := text.Peek(text.Size())
	first, _, _ := bytes.Cut(head, []byte("\n"))
	if said, ok := strings.CutPrefix(strings.ToLower(strings.Trim(string(first), "\" ")), "sep="); ok && said != "" {
		_, _ = text.Discard(len(first) + 1)
		return rune(said[0]), 1, nil
	}
	counts, quoted := map[byte]int{}, false
	for _, b := range bytes.TrimLeft(head, " \n") {
		if quoted = quoted != (b == '"'); !quoted && b == '\n' {
			break
		} else if !quoted {
			counts[b]++
		}
	}
	if counts['\t'] > 0 { // a column's name may contain a comma, but never a tab
		return '\t', 0, nil
	}
	if counts[';'] > 0 && counts[';'] == counts[','] {
		return 0, 0, fault.New(fault.Usage, "the first row has as many commas as semicolons").Hint("put a line sep=; or sep=, above it")
	}
	if counts[';'] > counts[','] {
		return ';', 0, nil
	}
	if counts[','] == 0 && counts['|'] > 0 {
		return '|', 0, nil
	}
	return ',', 0, nil
}
