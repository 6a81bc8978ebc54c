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

	after, line, err := editBytes(before, c.args.Old, c.args.New)
	if err != nil {
		return fmt.Errorf("%s is unchanged: %w", c.args.Path, err)
	}
	seen, stale, err := c.recallOpen(target, file)
	if err != nil {
		return err
	}
	if err := c.save(target, after, fmt.Sprintf("edited %s at line %d", c.args.Path, line)+nowReads(after, line), &seen); err != nil {
		return err
	}
	if stale {
		seen.Version = "unread" // the edit has shown the model nothing of the other change
	}
	return nil
}

// nowReads lets the model see an edit that did something other than it meant.
func nowReads(file []byte, line int) string {
	for text := range bytes.Lines(file) {
		if line--; line == 0 && utf8.Valid(text) && !slices.Contains(text, 0) {
			return ", which now reads: " + plain.Line(string(text), lineShown)
		}
	}
	return ""
}

// editBytes keeps the file's encoding, and refuses a change that would mix two.
func editBytes(file []byte, old, replacement string) ([]byte, int, error) {
	marked, mark := byteOrderMark(file)
	text := string(file[mark:])
	if marked != nil {
		decoded, _ := marked.NewDecoder().String(text)
		if again, _ := marked.NewEncoder().String(decoded); again != text {
			return nil, 0, errors.New("it is not valid UTF-16, though it starts as if it were")
		}
		text = decoded
	}
	if !utf8.ValidString(text) && len(old+replacement) != utf8.RuneCountInString(old+replacement) {
		return nil, 0, errors.New("it is not UTF-8, so old and new must be ASCII; iconv converts a file")
	}
	edited, err := replaceOnce(text, old, replacement)
	if err != nil {
		return nil, 0, err
	}
	at, _ := sharedEnds(text, edited)
	if mayEndCharacter(text, at) {
		return nil, 0, errors.New("it is not UTF-8, and the change may start inside a character of two bytes; iconv converts a file")
	}
	line := lineAt(text, at)
	if marked != nil {
		edited, err = marked.NewEncoder().String(edited)
	}
	return append(slices.Clip(file[:mark]), edited...), line, err
}

// mayEndCharacter reports whether an ASCII byte could be the second of a character in Shift_JIS, GBK or Big5.
func mayEndCharacter(text string, at int) bool {
	return at > 0 && at < len(text) && text[at-1] > 0x80 && text[at] >= 0x40 && !utf8.ValidString(text)
}

func toLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// replaceOnce replaces the one occurrence of old. LF and CRLF match each other,
// new lines end as their neighbours do, and every other byte stays.
func replaceOnce(text, old, replacement string) (string, error) {
	if old == replacement {
		return "", errors.New("old and new are the same")
	}
	plain, plainOld, plainNew := toLF(text), toLF(old), toLF(replacement)
	if plainOld == plainNew || !strings.Contains(plain, plainOld) {
		// If it matches at all, the edit is about the line ends themselves.
		at, err := findOnce(text, old)
		if err != nil {
			return "", err
		}
		return text[:at] + replacement + text[at+len(old):], nil
	}
	at, err := findOnce(plain, plainOld)
	if err != nil {
		return "", err
	}
	head, tail := sharedEnds(plainOld, plainNew)
	start := skipPlain(text, 0, at+head)
	end := skipPlain(text, start, len(plainOld)-head-tail)
	inserted := plainNew[head : len(plainNew)-tail]
	if usesCRLF(text, start) {
		inserted = strings.ReplaceAll(inserted, "\n", "\r\n")
	}
	return text[:start] + inserted + text[end:], nil
}

// findOnce counts occurrences that overlap as two, since either could be meant.
func findOnce(text, old string) (int, error) {
	var lines []string
	at := -1
	for len(lines) <= matchesListed {
		next := strings.Index(text[at+1:], old)
		if next < 0 {
			break
		}
		at += 1 + next
		lines = append(lines, strconv.Itoa(lineAt(text, at)))
	}
	switch {
	case len(lines) == 1:
		return at, nil
	case len(lines) > matchesListed:
		lines[matchesListed] = "…"
	case len(lines) == 0 && strings.Contains(old, mask):
		return 0, errors.New("old does not occur in it; asterisks may stand for a secret, so take old from the text before or after them")
	case len(lines) == 0:
		first, _, _ := strings.Cut(strings.TrimSpace(old), "\n")
		first = strings.TrimSpace(first)
		if near := strings.Index(text, first); near >= 0 && first != "" {
			return 0, fmt.Errorf("old does not occur in it, though it begins like line %d; read there and copy the text exactly, spaces included", lineAt(text, near))
		}
		return 0, errors.New("old does not occur in it; read the file and copy the text exactly")
	}
	return 0, fmt.Errorf("old occurs more than once, at lines %s; include more of the text around it", strings.Join(lines, ", "))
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

// usesCRLF goes by the end of the line at an offset, or of the line before if it has none.
func usesCRLF(text string, offset int) bool {
	end := strings.LastIndexByte(text[:offset], '\n')
	if next := strings.IndexByte(text[offset:], '\n'); next >= 0 {
		end = offset + next
	}
	return end > 0 && text[end-1] == '\r'
}
