package plain

import "strings"

// Overwritten is Text for a command's output. If a line was redrawn after a carriage return, as a progress bar is, only its
// last form is kept.
func Overwritten(output string) string {
	var kept strings.Builder
	for line := range strings.Lines(output) {
		body := strings.TrimRight(line, "\r\n")
		kept.WriteString(body[strings.LastIndexByte(body, '\r')+1:])
		if strings.HasSuffix(line, "\n") {
			kept.WriteByte('\n')
		}
	}
	return Text(kept.String())
}
