package scrub

import "bytes"

// Needles are a few byte strings of any length, which match only as a whole. Searching for them is quicker than with a Set.
// Their Stream holds back text that may be the start of a needle.
type Needles [][]byte

// String returns text with the needles masked.
func (n Needles) String(text string) string {
	if len(n) == 0 {
		return text
	}
	return string(n.Stream().Next([]byte(text), true))
}

// Stream returns a Stream that masks the needles.
func (n Needles) Stream() *Stream { return &Stream{secretSource: n} }

func (n Needles) search(text []byte, found func(from, to int)) {
	for _, needle := range n {
		for from := 0; from < len(text); from++ {
			at := bytes.Index(text[from:], needle)
			if at < 0 {
				break
			}
			from += at
			found(from, from+len(needle))
		}
	}
}

func (n Needles) unfinished(text []byte) (longest int) {
	for _, needle := range n {
		for length := min(len(text), len(needle)-1); length > longest; length-- {
			if end := text[len(text)-length:]; end[0] == needle[0] && bytes.HasPrefix(needle, end) {
				longest = length
			}
		}
	}
	return longest
}
