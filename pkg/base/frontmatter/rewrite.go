package frontmatter

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
)

// Set returns text with one key set to a single value. Every other line, and the key's own comment, stays.
func Set(name string, text []byte, key, value string) ([]byte, error) {
	return rewrite(name, text, key, textfile.Quote(value))
}

// SetList is Set for a list.
func SetList(name string, text []byte, key string, values []string) ([]byte, error) {
	items := make([]string, len(values))
	for i, value := range values {
		if items[i] = textfile.Quote(value); items[i] == value && strings.ContainsAny(value, ",]") {
			items[i] = `"` + strings.ReplaceAll(value, `\`, `\\`) + `"`
		}
	}
	return rewrite(name, text, key, "["+strings.Join(items, ", ")+"]")
}

// Remove returns text without a key.
func Remove(name string, text []byte, key string) ([]byte, error) {
	return rewrite(name, text, key, "")
}

func rewrite(name string, text []byte, key, written string) ([]byte, error) {
	if strings.ContainsFunc(written, unicode.IsControl) {
		return nil, fault.New(fault.Usage, "%s must be one line of text, not %q", key, written)
	}
	if !utf8.ValidString(written) {
		return nil, textfile.NotText(key, written, "a definition")
	}
	d, err := Parse(name, text)
	if err != nil {
		return nil, err
	}
	field, set := d.Field(key)
	if !set {
		// A new key goes after the name, or else last.
		field.Line = d.closing
		if first, ok := d.Field("name"); ok {
			field.Line = first.lastLine + 1
		}
		field.lastLine = field.Line - 1
	}
	var replacement []string
	if written != "" {
		replacement = []string{key + ": " + written + field.comment}
	}
	return textfile.Join(slices.Replace(d.lines, field.Line-1, field.lastLine, replacement...), text), nil
}

// Written returns a key's single value, even if the file's other fields are wrong. It returns "" if there is none.
func Written(name string, text []byte, key string) string {
	if document, err := Parse(name, text); err == nil {
		if field, _ := document.Field(key); len(field.Values) == 1 {
			return field.Values[0]
		}
	}
	return ""
}
