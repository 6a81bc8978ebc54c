package tui

import (
	"strings"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/ui/render"
)

const maxRecentBytes = 128 << 10

// recentOutput is the end of what a command has printed.
type recentOutput struct {
	text string
	cut  bool
}

func (o *recentOutput) add(text string) {
	if o.text += text; len(o.text) > maxRecentBytes {
		o.text, o.cut = o.text[len(o.text)-maxRecentBytes:], true
	}
}

// String returns the text as a terminal would show it. After a cut it starts at a whole line, so that it never starts with
// part of a secret.
func (o *recentOutput) String() string {
	text := o.text
	if o.cut {
		_, text, _ = strings.Cut(text, "\n")
		text = "… the start is left out\n" + text
	}
	return strings.TrimRight(plain.Overwritten(text), " \n")
}

// draw keeps about the last limit lines, unless open.
func (o *recentOutput) draw(style render.Style, width, limit int, open bool) []string {
	text := o.String()
	if text == "" {
		return nil
	}
	if open {
		return wrap(style, text, width)
	}
	all := strings.Split(text, "\n")
	earlier := max(len(all)-limit, 0)
	lines := wrap(style, strings.Join(all[earlier:], "\n"), width)
	if earlier == 0 && len(lines) <= limit {
		return lines
	}
	return append([]string{paint(dim, "… earlier lines (ctrl+o)")}, lines[max(len(lines)-limit, 0):]...)
}
