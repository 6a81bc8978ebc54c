package textfile

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Value reads the rest of a line as one value: quoted or bare, and perhaps followed by a comment.
func Value(text string) (value, comment string) {
	if value, rest, ok := Quoted(strings.TrimSpace(text)); ok && Blank(rest) {
		if comment = strings.TrimSpace(rest); comment != "" {
			comment = " # " + strings.TrimSpace(comment[1:])
		}
		return value, comment
	}
	for i := range text {
		if CommentAt(text, i) {
			value = strings.TrimRightFunc(text[:i], unicode.IsSpace)
			return strings.TrimSpace(value), text[len(value):]
		}
	}
	return strings.TrimSpace(text), ""
}

// Blank reports whether text is nothing but space and perhaps a comment.
func Blank(text string) bool {
	text = strings.TrimSpace(text)
	return text == "" || text[0] == '#'
}

// CommentAt reports whether a comment starts at text[i]: a # after a space, as long as it is not "issue #12".
func CommentAt(text string, i int) bool {
	if text[i] != '#' {
		return false
	}
	before, _ := utf8.DecodeLastRuneInString(text[:i])
	after, _ := utf8.DecodeRuneInString(text[i+1:])
	return unicode.IsSpace(before) && !unicode.IsDigit(after)
}

// Quoted reads the quoted value that text starts with. Typographic quotes count. Within double
// quotes, \" and \\ are escapes; within single ones, a doubled quote is.
func Quoted(text string) (value, rest string, ok bool) {
	open, size := utf8.DecodeRuneInString(text)
	var end string
	switch open {
	case '"', '\'':
		end = string(open)
	case '“':
		end = "”"
	case '‘':
		end = "’"
	default:
		return "", "", false
	}
	var read strings.Builder
	for rest = text[size:]; rest != ""; rest = rest[1:] {
		if open == '"' && (strings.HasPrefix(rest, `\"`) || strings.HasPrefix(rest, `\\`)) ||
			open == '\'' && strings.HasPrefix(rest, "''") {
			rest = rest[1:]
		} else if after, closed := strings.CutPrefix(rest, end); closed {
			return read.String(), after, true
		}
		read.WriteByte(rest[0])
	}
	return "", "", false
}

// Quote returns one line of text in a form that Value reads back, bare where it can be.
func Quote(value string) string {
	if value != "" && value == strings.TrimSpace(value) && !strings.ContainsAny(value, "#[\"'“‘") {
		return value
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
}

// IsVariable reports whether a shell could have a variable with this name.
func IsVariable(name string) bool {
	const allowed = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789"
	return name != "" && name[0] > '9' && strings.Trim(name, allowed) == ""
}
