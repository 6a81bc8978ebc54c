package tool

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// encodeLike gives text the byte order mark, the encoding and the line ends of the file that it replaces. A model cannot see the
// mark or the encoding, and often misses the line ends. label is the encoding that the file was read in, if any.
func encodeLike(old []byte, label, text string) (content []byte, remark string, err error) {
	coding, mark := byteOrderMark(old)
	switch {
	case text == "":
		return nil, "", nil
	case mark > 0:
		text, label = strings.TrimPrefix(text, "\uFEFF"), "UTF-8 with a byte order mark"
		if coding != nil {
			label = "UTF-16 with a byte order mark"
		}
	default:
		if coding, err = namedEncoding(label); err != nil {
			return nil, "", err
		}
	}
	oldText := old[mark:]
	if coding != nil {
		oldText, _ = coding.NewDecoder().Bytes(oldText) // what is invalid is replaced
	}
	if coding != nil || mark > 0 {
		remark = "; it is still " + label
	}
	if bytes.IndexByte(oldText, 0) >= 0 && remark == "" {
		return []byte(text), "", nil // a binary file has nothing to keep
	}
	if ended := endLinesLike(oldText, text); ended != text {
		text, remark = ended, remark+"; its lines still end in CRLF"
	}
	if coding == nil && mark == 0 && !utf8.Valid(wholeRunes(oldText)) && len(text) != utf8.RuneCountInString(text) {
		return nil, "", errors.New("it is not UTF-8; read it with its encoding named, such as windows-1252, and write keeps that")
	}
	if coding != nil {
		if text, err = coding.NewEncoder().String(text); err != nil {
			return nil, "", fmt.Errorf("it is %s, which lacks a character of the new content; iconv converts a file", label)
		}
	}
	return slices.Concat(old[:mark], []byte(text)), remark, nil
}

// endLinesLike gives each line the line end that it had in the old text. A new line gets that of the line before it. Text that has
// a CRLF of its own is left as it is.
func endLinesLike(old []byte, text string) string {
	if !bytes.Contains(old, []byte("\r\n")) || strings.Contains(text, "\r\n") {
		return text
	}
	endings := map[string][]bool{}
	for line := range strings.Lines(string(old)) {
		if line, ended := strings.CutSuffix(line, "\n"); ended {
			line, crlf := strings.CutSuffix(line, "\r")
			endings[line] = append(endings[line], crlf)
		}
	}
	var ended strings.Builder
	crlf := usesCRLF(string(old), 0)
	for line := range strings.Lines(text) {
		bare, hasEnd := strings.CutSuffix(line, "\n")
		if earlier := endings[bare]; len(earlier) > 0 {
			crlf, endings[bare] = earlier[0], earlier[1:]
		}
		if hasEnd && crlf {
			line = bare + "\r\n"
		}
		ended.WriteString(line)
	}
	return ended.String()
}
