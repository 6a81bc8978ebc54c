package query

import (
	"bufio"
	"bytes"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/ui/render"
)

const (
	maxTableRows = 10_000
	// tableCell is the most characters in a table's cell. The last cell of a row has no such limit.
	tableCell = 60
)

func (r printer) print(rows *sql.Rows, out *bufio.Writer) error {
	columns, err := rows.Columns()
	if err != nil {
		return explain(err)
	}
	switch {
	case r.JSON:
		return each(rows, len(columns), jsonRow(columns, out))
	case r.Table && len(columns) == 1:
		// With nothing to align, each value can be read whole.
		return each(rows, 1, func(row []any) error {
			_, err := fmt.Fprintln(out, plain.Text(text(row[0])))
			return err
		})
	case r.Table:
		return r.printTable(rows, columns, out)
	}
	escape := strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)
	line := func(row []any) error {
		for i, value := range row {
			if i > 0 {
				_ = out.WriteByte('\t')
			}
			_, _ = escape.WriteString(out, text(value))
		}
		return out.WriteByte('\n')
	}
	if r.Header {
		names := make([]any, len(columns))
		for i, name := range columns {
			names[i] = name
		}
		_ = line(names)
	}
	return each(rows, len(columns), line)
}

func each(rows *sql.Rows, width int, use func(row []any) error) error {
	row, targets := make([]any, width), make([]any, width)
	for i := range row {
		targets[i] = &row[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return explain(err)
		}
		if err := use(row); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return explain(err)
	}
	return nil
}

func (r printer) printTable(rows *sql.Rows, columns []string, out *bufio.Writer) error {
	table, count := render.Table{Header: columns, Colour: r.Colour, Width: r.Width}, 0
	err := each(rows, len(columns), func(row []any) error {
		if count++; count > maxTableRows {
			return fault.New(fault.TooLarge, "a table stops at %d rows", maxTableRows).Hint("add a LIMIT, or pipe the rows, or use --json")
		}
		cells := make([]string, len(row))
		for i, value := range row {
			if cells[i] = text(value); i < len(row)-1 {
				cells[i] = plain.Line(cells[i], tableCell)
			}
		}
		table.Add(cells...)
		return nil
	})
	if err != nil {
		return err
	}
	return table.Print(out)
}

// text is empty for NULL, and hexadecimal for a blob.
func text(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case []byte:
		return hex.EncodeToString(value)
	case float64:
		if math.IsInf(value, 0) {
			return strconv.Itoa(int(math.Copysign(9, value))) + "e999" // as SQLite writes it in JSON
		}
		number, _ := json.Marshal(value)
		return string(number)
	default:
		return fmt.Sprint(value)
	}
}

// jsonRow keeps the order of the columns, and numbers a name that comes again: a, a:2.
func jsonRow(columns []string, out *bufio.Writer) func([]any) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	quote := func(text string) []byte {
		encoded.Reset()
		_ = encoder.Encode(text)
		return bytes.TrimSuffix(encoded.Bytes(), []byte("\n"))
	}
	keys, taken := make([]string, len(columns)), map[string]bool{}
	for i, column := range columns {
		name := column
		for n := 2; taken[name]; n++ {
			name = column + ":" + strconv.Itoa(n)
		}
		taken[name], keys[i] = true, ","+string(quote(name))+":"
		keys[0] = "{" + keys[0][1:]
	}
	return func(row []any) error {
		for i, value := range row {
			_, _ = out.WriteString(keys[i])
			switch value.(type) {
			case nil:
				_, _ = out.WriteString("null")
			case int64, float64:
				_, _ = out.WriteString(text(value))
			default:
				_, _ = out.Write(quote(text(value)))
			}
		}
		_, err := out.WriteString("}\n")
		return err
	}
}

// printer writes rows in the form that a query asks for.
type printer inspection.Query
