package mdparser

import "strings"

// Affordable reports whether a text can be parsed quickly. One that cannot is best shown as it is written.
func Affordable(source string) bool {
	const maxBytes, maxCells = 128 << 10, 100_000
	return len(source) <= maxBytes && mostCells(source) <= maxCells && !nestsTooDeep(source)
}

// mostCells is an upper bound on the table cells that the parser would build. It pads every row to the width of its header.
func mostCells(source string) (cells int) {
	widest := 0
	for line := range strings.Lines(source) {
		if strings.TrimSpace(line) == "" {
			widest = 0
		}
		widest = max(widest, strings.Count(line, "|"))
		cells += widest
	}
	return cells
}

// nestsTooDeep finds a line that opens hundreds of lists or quotes, on which the parser would spend seconds.
func nestsTooDeep(source string) bool {
	const maxMarkers = 1000
	for line := range strings.Lines(source) {
		if len(line)-len(strings.TrimLeft(line, "-+*>0123456789.) \t")) > maxMarkers {
			return true
		}
	}
	return false
}
