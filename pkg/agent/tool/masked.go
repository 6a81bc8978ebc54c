package tool

import (
	"slices"
	"strings"
	"unicode"

	"github.com/spore/spore/pkg/base/scrub"
)

// mask is the shortest run of asterisks that replaces a secret.
var mask = strings.Repeat("*", scrub.Shortest)

// maskedLine returns the number of the first line of content that has asterisks where the old text had a value, or zero. A model
// writes such a line when it copies a result in which a secret was masked. The model may miscount the asterisks, so the text
// around them is what is compared.
func maskedLine(old, content string) int {
	if !strings.Contains(content, mask) {
		return 0
	}
	before, after := sortedLines(old), sortedLines(content)
	dropped := slices.DeleteFunc(slices.Clone(before), func(line string) bool { return hasLine(after, line) })
	number := 0
	for line := range strings.Lines(content) {
		number++
		line = strings.TrimSpace(line)
		at := strings.Index(line, mask)
		if at < 0 || hasLine(before, line) {
			continue
		}
		const maxCandidates = 100 // keeps the work linear
		first, _ := slices.BinarySearch(dropped, line[:at])
		for _, candidate := range dropped[first:min(len(dropped), first+maxCandidates)] {
			if masks(line, at, candidate) {
				return number
			}
		}
	}
	return 0
}

// masks reports whether the asterisks at an offset of a line stand for a value of the old line.
func masks(line string, at int, old string) bool {
	value, found := strings.CutPrefix(old, line[:at])
	rest := strings.TrimLeft(line[at:], "*")
	length := len(line) - at - len(rest)
	following := rest[:min(len(rest), 1)]
	if !found {
		return false
	}
	// Asterisks with no name before them may just be a divider in a comment. So they must match the value's length exactly, and
	// cover one word.
	named := strings.ContainsFunc(line[:at], unicode.IsLetter)
	switch {
	case len(value) == length && rest == "", len(value) > length && rest != "" && strings.HasPrefix(value[length:], following):
		value = value[:length]
		if named {
			value = strings.ReplaceAll(value, " ", "_")
		}
	case !named:
		return false
	case rest != "":
		if value, _, found = strings.Cut(value, following); !found {
			return false
		}
	}
	return len(value) >= scrub.Shortest && !strings.Contains(value, " ") && strings.ContainsFunc(value, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
}

func sortedLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimSpace(line))
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

func hasLine(sorted []string, line string) bool {
	_, found := slices.BinarySearch(sorted, line)
	return found
}
