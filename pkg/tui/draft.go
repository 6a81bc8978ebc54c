package tui

import (
	"slices"
	"strings"
)

// maxUnsettledBytes is the largest unfinished block that is styled again at every frame.
const maxUnsettledBytes = 8 << 10

// draft is a reply as it streams. Each finished paragraph is laid out once, so a long reply is no slower at its end.
type draft struct {
	text    strings.Builder
	width   int
	settled int
	lines   []string
}

func (d *draft) layout(width int) []string {
	if width != d.width {
		d.width, d.settled, d.lines = width, 0, nil
	}
	rest := d.text.String()[d.settled:]
	if end := paragraphsEnd(rest); end > 0 {
		d.lines = append(append(d.lines, markdown(rest[:end], width)...), "")
		d.settled, rest = d.settled+end, rest[end:]
	}
	if len(rest) > maxUnsettledBytes {
		return slices.Concat(d.lines, wrap(normal, rest, width))
	}
	return slices.Concat(d.lines, markdown(rest, width))
}

// paragraphsEnd returns the offset of the last line that is certain to begin a new block. The text before it is finished.
func paragraphsEnd(source string) (end int) {
	offset, fenced, afterBlank := 0, false, false
	for line := range strings.Lines(source) {
		trimmed := strings.TrimSpace(line)
		if afterBlank && !fenced && trimmed != "" && line[0] != ' ' && line[0] != '\t' {
			end = offset
		}
		if strings.HasPrefix(trimmed, "```") || strings.HasPrefix(trimmed, "~~~") {
			fenced = !fenced
		}
		offset, afterBlank = offset+len(line), trimmed == ""
	}
	return end
}
