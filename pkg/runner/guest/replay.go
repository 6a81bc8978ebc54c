package guest

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spore/spore/pkg/base/plain"
)

// The usual bounds on a replay.
const (
	ReplayTurns = 20
	ReplayChars = 24_000
)

// Turn is what was asked in an earlier turn, and the answer.
type Turn struct{ Asked, Answer string }

// Replay retells the latest turns, which come newest first, in at most about limit characters.
// Whole turns are left out, oldest first; the newest, if too long by itself, loses its middle.
// earlier counts the turns before these.
func Replay(turns []Turn, earlier, limit int) string {
	var told []string
	for _, turn := range turns {
		text := "User: " + turn.Asked + "\nAssistant: " + turn.Answer
		size := utf8.RuneCountInString(text)
		if size > limit && len(told) == 0 && limit > 0 {
			told = append(told, plain.Head(text, limit/2)+"\n[...]\n"+plain.Tail(text, limit/2))
		}
		if limit -= size; limit < 0 {
			break
		}
		told = append(told, text)
	}
	if len(told) == 0 {
		return ""
	}
	if omitted := earlier + len(turns) - len(told); omitted > 0 {
		told = append(told, fmt.Sprintf("[%d earlier turn(s) left out]", omitted))
	}
	slices.Reverse(told)
	return strings.Join(told, "\n\n")
}
