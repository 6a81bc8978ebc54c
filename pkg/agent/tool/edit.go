package tool

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/protocol/toolspec"
)

const (
	maxEditBytes  = 32 * units.MB
	matchesListed = 5
	lineShown     = 120
)

func (c *call) edit() error {
	target, err := c.toWrite(c.args.Path)
	if err != nil {
		return err
	}
	defer target.close()
	file, err := target.open(unix.O_RDONLY)
	if err != nil {
		return c.readError(c.args.Path, err)
	}
	defer file.Close()
	if target.stat.Size > maxEditBytes {
		return fmt.Errorf("%s is larger than %s, the most that edit takes; use sed under wsexec", c.args.Path, units.FormatSize(maxEditBytes))
	}
	before := make([]byte, target.stat.Size)
	if _, err := io.ReadFull(file, before); err != nil {
		return c.readError(c.args.Path, err)
	}
	c.record.Before = factsOf(target.path, target.stat)
	c.record.Before.SHA256 = digest(before)

	after, made, err := editBytes(before, c.args.Edits)
	if err != nil {
		return fmt.Errorf("%s is unchanged: %w", c.args.Path, err)
	}
	seen, stale, err := c.recallOpen(target, file)
	if err != nil {
		return err
	}
	if err := c.save(target, after, "edited "+c.args.Path+made.describe(after), &seen); err != nil {
		return err
	}
	if stale {
		seen.Version = "unread" // the edit did not show the model the other change, so the file still counts as unread
	}
	return nil
}

// replaced is how many replacements an edit made, and the first line that they changed.
type replaced struct{ count, line int }

// describe shows the first changed line, so that the model notices an edit that did not do what it meant.
func (r replaced) describe(file []byte) string {
	where := fmt.Sprintf(" at line %d", r.line)
	if r.count > 1 {
		where = fmt.Sprintf(" in %d places, first", r.count) + where
	}
	for text := range bytes.Lines(file) {
		if r.line--; r.line == 0 && utf8.Valid(text) && !slices.Contains(text, 0) {
			return where + ", which now reads: " + plain.Line(string(text), lineShown)
		}
	}
	return where
}

// editBytes applies the edits. It keeps the file's encoding, and refuses a change that would mix two encodings.
func editBytes(file []byte, edits []toolspec.Replacement) (_ []byte, made replaced, err error) {
	marked, mark := byteOrderMark(file)
	text := string(file[mark:])
	if marked != nil {
		decoded, _ := marked.NewDecoder().String(text)
		if again, _ := marked.NewEncoder().String(decoded); again != text {
			return nil, made, errors.New("it is not valid UTF-16, though it starts as if it were")
		}
		text = decoded
	}
	edited := text
	for i, edit := range edits {
		var count int
		if edited, count, err = replace(edited, edit); err != nil && len(edits) > 1 {
			err = fmt.Errorf("edit %d of %d failed, so send all of them again: %w", i+1, len(edits), err)
		}
		if err != nil {
			return nil, made, err
		}
		made.count += count
	}
	at, _ := sharedEnds(text, edited)
	made.line = lineAt(text, at)
	if marked != nil {
		edited, err = marked.NewEncoder().String(edited)
	}
	return append(slices.Clip(file[:mark]), edited...), made, err
}

// mayEndCharacter reports whether an ASCII byte could be the second byte of a character in Shift_JIS, GBK or Big5.
func mayEndCharacter(text string, at int) bool {
	return at > 0 && at < len(text) && text[at-1] > 0x80 && text[at] >= 0x40
}

func toLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// replace makes one edit, and counts its replacements. LF and CRLF match each other. New lines get the same line ends as their
// neighbours, and every other byte stays as it is.
func replace(text string, edit toolspec.Replacement) (_ string, count int, _ error) {
	isUTF8 := utf8.ValidString(text)
	switch both := edit.Old + edit.New; {
	case edit.Old == edit.New:
		return "", 0, errors.New("old and new are the same")
	case !isUTF8 && len(both) != utf8.RuneCountInString(both):
		return "", 0, errors.New("it is not UTF-8, so old and new must be ASCII; iconv converts a file")
	}
	searched, old, replacement := toLF(text), toLF(edit.Old), toLF(edit.New)
	if old == replacement || !strings.Contains(searched, old) { // if it matches at all, the edit is about the line ends themselves
		searched, old, replacement = text, edit.Old, edit.New
	}
	if err := checkMatches(searched, old, edit); err != nil {
		return "", 0, err
	}
	head, tail := sharedEnds(old, replacement)
	inserted := replacement[head : len(replacement)-tail]
	if count = strings.Count(searched, old); int64(len(text))+int64(count)*int64(len(replacement)-len(old)) > maxEditBytes {
		return "", 0, fmt.Errorf("it would grow past %s, the most that edit takes", units.FormatSize(maxEditBytes))
	}
	skip := func(offset, count int) int { return offset + count }
	hasCRLF := len(searched) < len(text)
	if hasCRLF {
		skip = func(offset, count int) int { return skipPlain(text, offset, count) }
	}
	var edited strings.Builder
	copied, matched := 0, 0 // offsets in text
	for range count {
		before, after, _ := strings.Cut(searched, old)
		start := skip(matched, len(before)+head)
		if !isUTF8 && mayEndCharacter(text, start) {
			return "", 0, errors.New("it is not UTF-8, and the change may start inside a character of two bytes; iconv converts a file")
		}
		edited.WriteString(text[copied:start])
		if hasCRLF && strings.Contains(inserted, "\n") && usesCRLF(text, start) {
			edited.WriteString(strings.ReplaceAll(inserted, "\n", "\r\n"))
		} else {
			edited.WriteString(inserted)
		}
		copied = skip(start, len(old)-head-tail)
		searched, matched = after, skip(copied, tail)
	}
	return edited.String() + text[copied:], count, nil
}

// checkMatches fails if old does not occur, or occurs more than once in an edit without All. Occurrences that overlap count as
// two, since either could be meant.
func checkMatches(text, old string, edit toolspec.Replacement) error {
	var lines []string
	for at := -1; len(lines) <= matchesListed; {
		next := strings.Index(text[at+1:], old)
		if next < 0 {
			break
		}
		at += 1 + next
		lines = append(lines, strconv.Itoa(lineAt(text, at)))
	}
	switch {
	case len(lines) == 0:
		return errors.New("old does not occur in it" + explainMismatch(toLF(text), toLF(old), toLF(edit.New)))
	case len(lines) == 1 || edit.All:
		return nil
	case len(lines) > matchesListed:
		lines[matchesListed] = "…"
	}
	return fmt.Errorf("old occurs more than once, at lines %s; include more of the text around it, or set all", strings.Join(lines, ", "))
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

// sharedEnds measures what two strings have in common at each end, without overlap.
func sharedEnds(a, b string) (head, tail int) {
	shorter := min(len(a), len(b))
	for head < shorter && a[head] == b[head] {
		head++
	}
	for head+tail < shorter && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return head, tail
}

// skipPlain moves count bytes on from an offset, where CRLF counts as one.
func skipPlain(text string, offset, count int) int {
	for range count {
		if strings.HasPrefix(text[offset:], "\r\n") {
			offset++
		}
		offset++
	}
	return offset
}

// usesCRLF reports whether the line at an offset ends in CRLF. For a last line with no end, it looks at the line before.
func usesCRLF(text string, offset int) bool {
	end := strings.LastIndexByte(text[:offset], '\n')
	if next := strings.IndexByte(text[offset:], '\n'); next >= 0 {
		end = offset + next
	}
	return end > 0 && text[end-1] == '\r'
}
