package tool

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/spore/spore/pkg/fault"
)

const replacement = "\uFFFD"

// byteOrderMark gives the encoding that a file declares, which is nil for UTF-8, and the size of the mark.
func byteOrderMark(head []byte) (encoding.Encoding, int) {
	switch {
	case bytes.HasPrefix(head, []byte("\xef\xbb\xbf")):
		return nil, 3
	case bytes.HasPrefix(head, []byte("\xff\xfe\x00\x00")): // UTF-32, which is taken for binary
	case bytes.HasPrefix(head, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), 2
	case bytes.HasPrefix(head, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), 2
	}
	return nil, 0
}

// namedEncoding returns the encoding with a name, or nil for UTF-8. It accepts the web's names, and Python's spellings of them,
// such as latin-1 and euc_kr.
func namedEncoding(name string) (encoding.Encoding, error) {
	if name == "" || strings.EqualFold(name, "utf-8-sig") {
		return nil, nil
	}
	codePage := map[string]string{"cp932": "shift_jis", "cp936": "gbk", "cp949": "euc-kr", "cp950": "big5"}[strings.ToLower(name)]
	for _, spelling := range []string{name, codePage, strings.ReplaceAll(name, "_", "-"), strings.ReplaceAll(name, "-", "")} {
		named, err := htmlindex.Get(spelling)
		if named == unicode.UTF8 {
			return nil, nil
		}
		if err == nil && named != encoding.Replacement {
			return named, nil
		}
	}
	return nil, fault.New(fault.Usage, "unknown encoding %.60q", name).
		Hint("name one such as utf-8, utf-16le, windows-1252, shift_jis or gbk, or run iconv")
}

// printable turns any bytes into valid UTF-8 with no NUL, and counts the bytes that it had to replace.
func printable(data []byte) (text string, replaced int) {
	if utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 {
		return string(data), 0
	}
	var clean strings.Builder
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if r == 0 || r == utf8.RuneError && size == 1 {
			r = utf8.RuneError
			replaced++
		}
		clean.WriteRune(r)
		data = data[size:]
	}
	return clean.String(), replaced
}

// wholeRunes drops a character that the end of data cuts short.
func wholeRunes(data []byte) []byte {
	for i := len(data) - 1; i >= max(0, len(data)-utf8.UTFMax); i-- {
		if utf8.RuneStart(data[i]) {
			if !utf8.FullRune(data[i:]) {
				return data[:i]
			}
			break
		}
	}
	return data
}

// addLine appends a line to text that may lack its last line end.
func addLine(text, line string) string {
	if text == "" || line == "" || strings.HasSuffix(text, "\n") {
		return text + line
	}
	return text + "\n" + line
}
