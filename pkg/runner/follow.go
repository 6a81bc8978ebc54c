package runner

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/event/eventtext"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// rest is the least time between two reads of the record, or a busy turn would be woken by each of its own commits.
const rest = 15 * time.Millisecond

// liveFiles are spore.out and spore.err. They only repeat the record, so a failed write ends nothing.
type liveFiles struct {
	rec      *record.Record
	out, err *os.File
	seq      int64
	idle     chan struct{}
}

// follow obeys orders and updates the live files each time that the record changes, until the turn's run ends.
func (t *turn) follow() *liveFiles {
	open := func(name string) *os.File {
		file, _ := os.OpenFile(t.ws.Path(name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND|syscall.O_NOFOLLOW, 0o644)
		return file
	}
	files := &liveFiles{rec: t.rec, seq: t.row.FirstSeq - 1, idle: make(chan struct{})}
	stamp := t.rec.Bell.Stamp()
	go func() {
		defer close(files.idle)
		files.out, files.err = open(workspace.Out), open(workspace.Err)
		for ctx := t.root.ctx; ; {
			select {
			case <-time.After(rest):
			case <-ctx.Done():
			}
			if t.rec.Bell.Wait(ctx, stamp) != nil {
				return
			}
			stamp = t.rec.Bell.Stamp()
			t.steer()
			files.catchUp()
		}
	}()
	return files
}

func (f *liveFiles) catchUp() {
	const page = 500
	for more := true; more; {
		var events []event.Event
		_ = f.rec.Read(func(tx record.Tx) { events = tx.Events(f.seq, page) })
		var progress strings.Builder
		for _, e := range events {
			f.seq = e.Seq
			stream, streamed := event.As[event.Stream](e)
			switch {
			case !streamed && e.Name != event.Round{}.EventName():
				if line := eventtext.Line(e); line != "" {
					progress.WriteString(line + "\n")
				}
			case e.OfCell():
			case !streamed:
				_ = f.out.Truncate(0)
			case stream.Kind == message.MessageDelta:
				_, _ = io.WriteString(f.out, plain.Text(stream.Text))
			}
		}
		if progress.Len() > 0 {
			_, _ = io.WriteString(f.err, progress.String())
		}
		more = len(events) == page
	}
}

// finish leaves only the answer in spore.out.
func (f *liveFiles) finish(ending record.Ending) {
	<-f.idle
	f.catchUp()
	_ = f.out.Truncate(0)
	if ending.Output != "" {
		fmt.Fprintln(f.out, plain.Text(strings.TrimRight(ending.Output, "\n")))
	}
	fmt.Fprintln(f.err, strings.TrimSpace(plain.Text(string(ending.StopReason)+" "+ending.Detail)))
	_, _ = f.out.Close(), f.err.Close()
}
