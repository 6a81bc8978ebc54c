package input

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
)

// readJSONL reads one JSON value from each line. The value is an object, or a string that is used as the prompt.
func readJSONL(text *bufio.Reader, row func(int, []Field) error) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, MaxRowBytes)
	line := 1
	for ; lines.Scan(); line++ {
		value := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff"))) // concatenated files have a byte order mark on later lines too
		var fields []Field
		switch {
		case len(value) == 0:
			continue
		case !utf8.Valid(value):
			return notUTF8(line)
		case value[0] == '[':
			return atLine(line, fault.New(fault.Usage, "it is an array, and JSONL has one object on each line").Hint("convert it: jq -c '.[]'"))
		case !json.Valid(value):
			return atLine(line, fault.New(fault.Usage, "it is not JSON: %w", json.Unmarshal(value, new(any))).Hint("JSONL has one whole object on each line, as jq -c writes"))
		case value[0] == '"':
			fields = []Field{{Name: promptField, Value: gjson.ParseBytes(value).Str}}
		case value[0] == '{':
			fields = FieldsOf(string(value))
		default:
			return atLine(line, fault.New(fault.Usage, "it is neither an object nor a string"))
		}
		if err := row(line, fields); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return atLine(line, textfile.TooLarge("the row", MaxRowBytes))
	}
	return lines.Err()
}

// FieldsOf returns the members of a valid JSON object, in order. For any other value it returns none.
func FieldsOf(object string) (fields []Field) {
	if parsed := gjson.Parse(object); parsed.IsObject() {
		for name, value := range parsed.ForEach {
			if value.Type == gjson.String {
				fields = append(fields, Field{Name: name.Str, Value: value.Str})
			} else {
				fields = append(fields, Field{Name: name.Str, Value: value.Raw, IsJSON: true})
			}
		}
	}
	return fields
}
