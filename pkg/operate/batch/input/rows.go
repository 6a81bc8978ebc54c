package input

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/fault"
)

// Field is one column of a row. Value is the text of a string, or the JSON of any other value.
type Field struct {
	Name, Value string
	IsJSON      bool
}

// Columns says what a row's fields are for. Names are matched without regard to case.
type Columns struct {
	// ID names the field that identifies a row. The default is "id", if rows have that.
	ID string
	// Shown, if set, are the only fields that the model is given. Otherwise it gets all but "id" and the Hidden.
	Shown, Hidden []string
}

// promptField is sent to the model as plain text if it is the only field that a row shows. Any other row is sent as a JSON
// object.
const promptField = "prompt"

// A reader calls row with each row's line number and fields, until that returns an error.
type reader func(text *bufio.Reader, row func(line int, fields []Field) error) error

var errEnough = errors.New("the caller wants no more")

// Rows yields an item for each row of a JSONL or CSV file. Blank rows are skipped.
func (f *File) Rows(columns Columns) Source {
	return func(yield func(Item, error) bool) {
		text, count := f.rowText(), 0
		isCSV, err := f.isCSV(text)
		read := reader(readJSONL)
		if isCSV {
			read = readCSV
		}
		if err == nil {
			err = read(text, func(line int, fields []Field) error {
				count++
				item, err := columns.item(fields, count)
				if err != nil {
					return atLine(line, err)
				}
				if !yield(item, nil) {
					return errEnough
				}
				return nil
			})
		}
		if err != nil && !errors.Is(err, errEnough) {
			failure := *fault.From(err, fault.Usage)
			failure.Message = f.name + ": " + failure.Message
			yield(Item{}, &failure)
		}
	}
}

func (f *File) rowText() *bufio.Reader {
	return bufio.NewReaderSize(&lineFeeds{from: f.decoded()}, 64<<10)
}

// HasSemicolons reports whether the file is CSV with semicolons between its cells.
func (f *File) HasSemicolons() bool {
	text := f.rowText()
	isCSV, _ := f.isCSV(text)
	separator, _, _ := separatorOf(text)
	return isCSV && separator == ';'
}

func atLine(line int, err error) *fault.Error {
	failure := *fault.From(err, fault.Usage)
	failure.Message = "line " + strconv.Itoa(line) + ": " + failure.Message
	return &failure
}

func notUTF8(line int) error {
	return atLine(line, fault.New(fault.Usage, "it is not UTF-8 text").Hint("save the file as \"CSV UTF-8\", or convert it: iconv -f WINDOWS-1252 -t UTF-8"))
}

// isCSV decides from the file's extension. If that is unknown, it decides from the first character.
func (f *File) isCSV(text *bufio.Reader) (bool, error) {
	head, _ := text.Peek(512)
	if bytes.HasPrefix(head, []byte("PK\x03\x04")) || bytes.HasPrefix(head, []byte("\xd0\xcf\x11\xe0")) {
		return false, fault.New(fault.Usage, "it is a workbook or an archive").Hint("save the sheet as \"CSV UTF-8\"")
	}
	switch strings.ToLower(filepath.Ext(f.name)) {
	case ".csv", ".tsv":
		return true, nil
	case ".jsonl", ".ndjson", ".json":
		return false, nil
	}
	if head = bytes.TrimSpace(head); len(head) > 0 && (head[0] == '{' || head[0] == '[') {
		return false, nil
	}
	return true, nil
}

func named(name string) func(Field) bool {
	return func(field Field) bool { return strings.EqualFold(field.Name, name) }
}

// Field finds a row's field by name, without regard to case.
func (i Item) Field(name string) (Field, bool) {
	if at := slices.IndexFunc(i.Fields, named(name)); at >= 0 {
		return i.Fields[at], true
	}
	return Field{}, false
}

func (c Columns) item(fields []Field, number int) (Item, error) {
	item := Item{Fields: fields}
	for _, name := range append([]string{c.ID}, c.Shown...) {
		if _, found := item.Field(name); name != "" && !found {
			var names []string
			for _, field := range fields {
				names = append(names, field.Name)
			}
			return item, fault.New(fault.Usage, "there is no column %q", name).Hint("the row has %.200s", strings.Join(names, ", "))
		}
	}
	id, _ := item.Field(cmp.Or(c.ID, "id"))
	if item.ID = strings.TrimSpace(id.Value); item.ID == "" || id.IsJSON && id.Value == "null" {
		item.ID, item.Numbered = strconv.Itoa(number), true
	}
	shown := slices.DeleteFunc(slices.Clone(fields), func(field Field) bool {
		is := func(name string) bool { return named(name)(field) }
		if len(c.Shown) > 0 {
			return !slices.ContainsFunc(c.Shown, is)
		}
		return c.ID == "" && len(fields) > 1 && is("id") || slices.ContainsFunc(c.Hidden, is)
	})
	if len(shown) == 1 && named(promptField)(shown[0]) {
		item.Text = shown[0].Value
	} else {
		item.Text = object(shown)
	}
	return item, nil
}

func object(fields []Field) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	quote := func(value string) {
		_ = encoder.Encode(value)
		text.Truncate(text.Len() - 1)
	}
	text.WriteByte('{')
	for i, field := range fields {
		if i > 0 {
			text.WriteString(", ")
		}
		quote(field.Name)
		if text.WriteString(": "); field.IsJSON {
			text.WriteString(field.Value)
		} else {
			quote(field.Value)
		}
	}
	text.WriteByte('}')
	return text.String()
}
