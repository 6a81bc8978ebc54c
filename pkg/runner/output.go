package runner

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/record"
)

const (
	// outputPace bounds how often an agent can make the runner write, for one call.
	outputPace = 100 * time.Millisecond
	// keptPieces is how many of a running call's events keep their text, for a reader that is late.
	keptPieces  = 16
	latestRunes = 8000
)

// shownOutput is what the record's readers have been shown of a call's output. run.step guards it.
type shownOutput struct {
	at time.Time
	// events are the sequence numbers of the events that still have their text.
	events  []int64
	skipped bool
	// latest is the end of the text, for a call that the end of the run cuts short.
	latest string
}

// showOutput passes on some lines of a running command, without their secrets.
func (r *run) showOutput(_ context.Context, piece protocol.ToolOutput) {
	r.step.Lock()
	defer r.step.Unlock()
	c := r.calls.find(func(c *call) bool { return c.No == piece.No && c.inFlight() })
	if c == nil || r.ended() || r.parent != nil || runsGit(c.Args) {
		return
	}
	shown := &c.shown
	if time.Since(shown.at) < outputPace || len(piece.Text) > 3*protocol.MaxToolOutput || cmp.Or(r.coverReplaced(), r.learnSecrets(c.Args, "")) != nil {
		shown.skipped = true
		return
	}
	output := event.ToolOutput{CallNo: int(c.No), Text: r.knownSecrets().String(piece.Text), Skipped: piece.Skipped || shown.skipped}
	r.commit(func(tx record.Tx) {
		shown.forget(tx, keptPieces-1)
		shown.events = append(shown.events, tx.Emit(r.Run, output))
	})
	shown.at, shown.skipped, shown.latest = time.Now(), false, plain.Tail(shown.latest+output.Shown(), latestRunes)
}

// soFar tells the model what an interrupted command had printed.
func (s *shownOutput) soFar() string {
	if s.latest == "" {
		return ""
	}
	return "\nThe last of its output that was seen:\n" + plain.Overwritten(s.latest)
}

// forget takes the text out of all but the latest events. The call's result is the lasting copy.
func (s *shownOutput) forget(tx record.Tx, keep int) {
	for ; len(s.events) > keep; s.events = s.events[1:] {
		tx.ForgetOutput(s.events[0])
	}
}

// runsGit reports whether a command may run git. Its output is then not shown live, since git can print the old secrets of a
// hidden file. Those can be recognised only in the whole output.
func runsGit(args string) bool {
	unescaped := strings.NewReplacer(`\n`, " ", `\t`, " ").Replace(args)
	return slices.Contains(strings.FieldsFunc(unescaped, func(r rune) bool { return !unicode.IsLetter(r) }), "git")
}
