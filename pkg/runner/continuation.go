package runner

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/protocol/toolspec"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

const continuationMessages = 40

// writeContinuation writes notes on a run that was cut short. It uses only the record and the disk, and no model. It returns the
// notes' path, or "" if they could not be written.
func (r *run) writeContinuation(ending record.Ending) string {
	var notes strings.Builder
	rounds, spent, _ := r.budget.used()
	fmt.Fprintf(&notes, "# Continuation\n\nEnded `%s` after %d rounds, %s and %s. %s\n\n## The request\n\n%s\n\n## The last steps\n\n",
		ending.StopReason, rounds, spent, time.Since(r.budget.started).Round(time.Second), ending.Detail, r.request.before(math.MaxInt64, minQuoteTokens))

	var said []message.Message
	_ = r.turn.rec.Read(func(tx record.Tx) { said = tx.Said(r.Run, continuationMessages) })
	for _, m := range said {
		switch {
		case m.Role == message.ToolRole:
			fmt.Fprintf(&notes, "  - result: %s\n", plain.Line(m.Text, 200))
		case m.Text != "":
			fmt.Fprintf(&notes, "- %s: %s\n", m.Role, plain.Line(m.Text, 600))
		}
		for _, call := range m.Calls {
			fmt.Fprintf(&notes, "- %s\n", plain.Line(toolspec.Describe(call).Title, 200))
		}
	}

	changed := r.changedFiles(workspace.Data)
	if len(changed.Files) > 0 {
		notes.WriteString("\n## Files changed\n\n")
	}
	for _, file := range changed.Files {
		fmt.Fprintf(&notes, "- %s (%d bytes)\n", file.Path, file.Bytes)
	}
	if changed.More > 0 {
		fmt.Fprintf(&notes, "- and %d more\n", changed.More)
	}

	path := filepath.Join(r.callsDir(), "continuation.md")
	root, err := r.openRoot()
	if err != nil {
		return ""
	}
	defer root.Close()
	if createBeneath(root, path, plain.Text(notes.String())) != nil {
		return ""
	}
	return filepath.Join(r.dir, path)
}
