package snapshot

import (
	"bytes"
	"slices"

	"github.com/aymanbagabas/go-udiff"
)

// merge applies to ours the edits that turn base into theirs. As in git, edits that overlap or touch are a conflict.
func merge(base, ours, theirs []byte) (merged []byte, clean bool) {
	if slices.ContainsFunc([][]byte{base, ours, theirs}, isBinary) {
		return nil, false
	}
	text := string(base)
	mine, others := udiff.Lines(text, string(ours)), udiff.Lines(text, string(theirs))
	for rest, later := mine, others; len(rest) > 0 && len(later) > 0; {
		switch a, b := rest[0], later[0]; {
		case a == b:
			rest, later = rest[1:], later[1:]
		case a.End < b.Start:
			rest = rest[1:]
		case b.End < a.Start:
			later = later[1:]
		default:
			return nil, false
		}
	}
	edits, clean := udiff.Merge(mine, others)
	merged, err := udiff.ApplyBytes(base, edits)
	return merged, clean && err == nil
}

func isBinary(content []byte) bool { return bytes.IndexByte(content, 0) >= 0 }
