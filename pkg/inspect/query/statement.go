package query

import (
	"strings"

	"github.com/spore/spore/pkg/fault"
)

// soleStatement returns the one statement in text. Given several, the driver would run them all and
// keep only the rows of the last.
func soleStatement(text string) (string, error) {
	if strings.ContainsRune(text, 0) {
		return "", fault.New(fault.BadQuery, "the query has a NUL byte")
	}
	start, end, closed := -1, 0, false
	for at := 0; at < len(text); {
		rest := text[at:]
		size := tokenSize(rest)
		switch {
		case rest[0] == ';':
			closed = start >= 0
		case rest[0] <= ' ' || strings.HasPrefix(rest, "--") || strings.HasPrefix(rest, "/*"):
		case closed:
			return "", fault.New(fault.BadQuery, "there is a second statement, at %.30q", rest).Hint("run one at a time")
		default:
			if end = at + size; start < 0 {
				start = at
			}
		}
		at += size
	}
	if start < 0 {
		return "", fault.New(fault.BadQuery, "the query is empty").Hint("give no query to list the views and their columns")
	}
	return text[start:end], nil
}

// tokenSize measures the quoted text or the comment that text begins with, or else one byte.
// A doubled quote reads as two quoted texts, which comes to the same.
func tokenSize(text string) int {
	for _, pair := range [...][2]string{{"'", "'"}, {`"`, `"`}, {"`", "`"}, {"[", "]"}, {"--", "\n"}, {"/*", "*/"}} {
		if inside, opens := strings.CutPrefix(text, pair[0]); opens {
			_, after, _ := strings.Cut(inside, pair[1])
			return len(text) - len(after)
		}
	}
	return 1
}
