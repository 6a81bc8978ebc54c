// Package frontmatter reads .cmk files: fields between two lines of dashes, then a body.
//
//	---
//	when: 0 9 * * 1-5                 # a value is the rest of its line
//	network: [*.example.org GET HEAD]    # a list, which may also be written one "- item" a line
//	---
//	The body.
//
// It looks like YAML but is not: values have no types and no nesting, and need no quotes.
package frontmatter

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/fault"
)

// MaxSize is the limit on a file.
const MaxSize = units.MB

// Field is one key with its value, which is Values[0] unless it is a List.
type Field struct {
	Key    string
	Values []string
	List   bool
	// Line is where it starts, from 1.
	Line int

	lastLine int
	comment  string
}

// WithComment returns the value together with the trailing comment, for a caller with its own rule for comments.
func (f Field) WithComment() string { return f.Values[0] + f.comment }

// Document is a parsed file whose fields have not been checked yet. See Apply.
type Document struct {
	Name   string
	Fields []Field
	// Body has LF line ends, no trailing spaces and no blank lines around it.
	Body string
	// BodyIsData says that the body is another program's, and so may begin with what looks like a field.
	BodyIsData bool

	lines []string
	// opening and closing are the numbers of the two lines of dashes.
	opening, closing int
}

// Parse reads a file's text. The name is for errors.
func Parse(name string, text []byte) (*Document, error) {
	if int64(len(text)) > MaxSize {
		return nil, textfile.TooLarge(name, MaxSize)
	}
	lines, err := textfile.Lines(fault.BadDefinition, name, text)
	if err != nil {
		return nil, err
	}
	d := &Document{Name: name, lines: lines}
	if err := d.findFences(); err != nil {
		return nil, err
	}
	seen := map[string]int{}
	for n := d.nextLine(d.opening); n < d.closing; {
		field, err := d.readField(n)
		if err != nil {
			return nil, err
		}
		if first, repeated := seen[field.Key]; repeated {
			return nil, d.Errorf(n, "%s is already set on line %d", field.Key, first).Hint("keep one of the two")
		}
		seen[field.Key] = n
		d.Fields = append(d.Fields, field)
		n = d.nextLine(field.lastLine)
	}
	var body strings.Builder
	for _, line := range lines[d.closing:] {
		body.WriteString(strings.TrimRightFunc(line, unicode.IsSpace))
		body.WriteByte('\n')
	}
	d.Body = strings.Trim(body.String(), "\n")
	return d, nil
}

// Field finds a key.
func (d *Document) Field(key string) (Field, bool) {
	for _, field := range d.Fields {
		if field.Key == key {
			return field, true
		}
	}
	return Field{}, false
}

// Line is the line where a key is set. For a missing key, it is the line where the fields end.
func (d *Document) Line(key string) int {
	if field, ok := d.Field(key); ok {
		return field.Line
	}
	return d.closing
}

// Errorf is an error that names the file and a line.
func (d *Document) Errorf(line int, format string, args ...any) *fault.Error {
	return fault.New(fault.BadDefinition, "%s:%d: %s", d.Name, line, fmt.Sprintf(format, args...))
}

func (d *Document) line(n int) string { return strings.TrimSpace(d.lines[n-1]) }

// nextLine is the first line after n that is neither blank nor a comment.
func (d *Document) nextLine(n int) int {
	for n++; n <= len(d.lines) && textfile.Blank(d.line(n)); {
		n++
	}
	return n
}

func (d *Document) findFences() error {
	d.opening = d.nextLine(0)
	if d.opening > len(d.lines) || !isFence(d.line(d.opening)) {
		return d.Errorf(min(d.opening, len(d.lines)), "the file does not start with ---").
			Hint("put the fields between two lines of ---, and the text after them")
	}
	for d.closing = d.opening + 1; d.closing <= len(d.lines); d.closing++ {
		if isFence(d.line(d.closing)) {
			return nil
		}
	}
	return d.Errorf(d.opening, "this --- is never closed").Hint("add a line of --- after the last field")
}

func isFence(line string) bool {
	return strings.HasPrefix(line, "---") && textfile.Blank(strings.TrimLeft(line, "-"))
}

func (d *Document) readField(n int) (Field, error) {
	key, rest, found := strings.Cut(d.line(n), ":")
	key, _ = textfile.Value(key)
	if !found || key == "" || strings.ContainsFunc(key, notInKey) {
		return Field{}, d.Errorf(n, "%.40q is not a field", d.line(n)).
			Hint("write key: value on one line, or key: [a, b] for a list")
	}
	field := Field{Key: key, Line: n, lastLine: n}
	switch value := strings.TrimSpace(rest); {
	case strings.HasPrefix(value, "["):
		return d.readBrackets(field, value[1:])
	case textfile.Blank(value):
		return d.readBelow(field)
	}
	value, comment := textfile.Value(rest)
	field.Values, field.comment = []string{value}, comment
	return field, nil
}

func notInKey(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_. ", r)
}

// readBelow reads the list that follows a key with nothing after it.
func (d *Document) readBelow(field Field) (Field, error) {
	for n := d.nextLine(field.Line); n < d.closing; n = d.nextLine(n) {
		if rest, ok := strings.CutPrefix(d.line(n), "["); ok && !field.List {
			field.lastLine = n
			return d.readBrackets(field, rest)
		}
		item, ok := strings.CutPrefix(d.line(n), "-")
		if !ok {
			break
		}
		value, _ := textfile.Value(item)
		if value == "" {
			return field, d.Errorf(n, "%s has an empty item", field.Key).Hint("fill it in or remove it")
		}
		field.Values, field.List, field.lastLine = append(field.Values, value), true, n
	}
	return field, nil
}

// readBrackets reads a list from just after its [, over as many lines as it takes.
func (d *Document) readBrackets(field Field, rest string) (Field, error) {
	field.List, field.Values = true, []string{}
	for separated := true; ; {
		switch rest = strings.TrimSpace(rest); {
		case textfile.Blank(rest):
			if field.lastLine++; field.lastLine == d.closing || !separated && strings.Contains(d.line(field.lastLine), ": ") {
				return field, d.Errorf(field.Line, "the list of %s is never closed", field.Key).Hint("end it with ]")
			}
			rest, separated = d.line(field.lastLine), true
		case rest[0] == ']':
			if !textfile.Blank(rest[1:]) {
				return field, d.Errorf(field.lastLine, "%s has %.40q after its list", field.Key, rest[1:]).
					Hint("remove it, or put quotes around a value that starts with [")
			}
			return field, nil
		case rest[0] == ',':
			rest, separated = rest[1:], true
		case !separated:
			return field, d.Errorf(field.lastLine, "%s has no comma before %.40q", field.Key, rest).Hint("put commas between items")
		default:
			var item string
			item, rest = cutItem(rest)
			field.Values, separated = append(field.Values, item), false
		}
	}
}

// cutItem ends a bare item at a comma, a comment or a ] that it did not open, so [::1]:80 survives.
func cutItem(text string) (item, rest string) {
	if item, rest, ok := textfile.Quoted(text); ok {
		return item, rest
	}
	depth := 0
	for i, r := range text {
		switch {
		case r == '[':
			depth++
		case r == ']' && depth > 0:
			depth--
		case r == ']' || r == ',' || textfile.CommentAt(text, i):
			return strings.TrimSpace(text[:i]), text[i:]
		}
	}
	return text, ""
}
