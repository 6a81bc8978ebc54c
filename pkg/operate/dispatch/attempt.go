package dispatch

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/clock"
	"github.com/spore/spore/pkg/operate/launch"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner"
	"github.com/spore/spore/pkg/spore"
)

// startOrHold starts an attempt, unless its conversation must wait. holds caches why each conversation must wait.
func (r *release) startOrHold(w *record.Work, holds map[string]*fault.Error) error {
	hold := holds[w.Conversation]
	if hold == nil {
		if hold = fault.From(r.start(w), fault.StartFailed); hold == nil {
			holds[w.Conversation] = clock.TurnRuns()
			return nil
		}
		holds[w.Conversation] = hold
	}
	if hold.Type != fault.Busy {
		r.tell(clock.Ticked{Subject: fmt.Sprint("work ", w.WorkNo), Action: clock.ActionHeld, Detail: hold.Error()})
	}
	if w.State == record.WorkRetrying { // keep the recorded cause of its failure
		return nil
	}
	return r.noteCause(w, hold.Type, hold.Error())
}

// start sends the message of an attempt, and then records that it did. If this process dies in between, the next one finds
// the message by its request id.
func (r *release) start(w *record.Work) error {
	if w.Conversation != "" {
		if _, err := r.host.OpenConversation(r.rec.Workspace.Name, w.Conversation, spore.ConversationOptions{Automatic: true}); err != nil {
			return err
		}
	}
	ws, err := r.conversationOf(*w)
	if err != nil {
		return err
	}
	var inboxNo int64
	err = r.withRecord(ws, func(rec *record.Record) error {
		look := func(tx record.Tx) {
			sent, _ := tx.Requested(w.RequestID())
			if inboxNo = sent.InboxNo; inboxNo == 0 && !tx.Free() {
				tx.Fail(notFree(ws, tx.LastTurn()))
			}
		}
		if err := rec.Read(look); err != nil || inboxNo != 0 {
			return err
		}
		launch.AwaitRunnerExit(ws) // or the turn would have the keys of an earlier sender
		if err := launch.Admit(r.host.Config, ws, record.Terms{Mode: w.Mode}); err != nil {
			return err
		}
		if err := copyFiles(r.rec.Workspace, ws, w.Files); err != nil {
			return err
		}
		_, err := runner.Wake(ws, func() error {
			return rec.WriteSynced(func(tx record.Tx) {
				if look(tx); inboxNo == 0 && tx.Free() {
					inboxNo = tx.Append(attemptMessage(*w, tx.LastTurn()))
				}
			})
		})
		return err
	})
	if err != nil {
		return err
	}
	if len(w.Attempts) > 0 {
		r.tell(clock.Ticked{Subject: w.Source, Action: clock.ActionRetried, Due: w.Slot, Detail: fmt.Sprintf("attempt %d at work %d", len(w.Attempts)+1, w.WorkNo)})
	}
	w.State, w.StartedAt, w.NextAt, w.Error, w.Detail = record.WorkRunning, r.now(), time.Time{}, "", ""
	return r.advance(*w, func(tx record.Tx) {
		if w.Conversation == "" {
			tx.LinkAttempt(*w, inboxNo)
		}
	})
}

func notFree(ws workspace.Workspace, last record.Turn) *fault.Error {
	if last.StopReason == event.Question {
		return clock.AwaitsAnswer(ws, last)
	}
	return clock.TurnRuns()
}

// attemptMessage tells the agent what earlier attempts did, since its history may have been compacted or removed.
func attemptMessage(w record.Work, last record.Turn) record.Message {
	m := record.Message{
		Text: w.Text, Files: w.Files, Origin: w.Origin, Source: w.Source, ReplyTo: w.ReplyTo,
		RequestID: w.RequestID(), WorkNo: w.WorkNo, Terms: record.Terms{Mode: w.Mode},
	}
	if len(w.Attempts) == 0 {
		return m
	}
	var text strings.Builder
	fmt.Fprintf(&text, "This is attempt %d at work that was accepted at %s.", len(w.Attempts)+1, cmp.Or(w.Slot, w.At).UTC().Format(time.RFC3339))
	previous := w.Attempts[len(w.Attempts)-1]
	// The model never saw the last attempt's message, which is still in its history. Refer to it, so that a long outage does
	// not repeat it many times.
	if previous.TurnNo == last.TurnNo && !previous.Acted && isOutage(previous.Error) {
		m.Text, m.Files = text.String()+" The last attempt failed before it did anything. Do that work now.", nil
		return m
	}
	called := false
	for i, a := range w.Attempts {
		if len(a.Calls) == 0 {
			continue
		}
		called = true
		fmt.Fprintf(&text, "\n\nAttempt %d (turn %d) ended with %s after these calls:", i+1, a.TurnNo, cmp.Or(string(a.Error), string(a.StopReason)))
		if a.MoreCalls > 0 {
			fmt.Fprintf(&text, "\n- %s", short.Plural(int64(a.MoreCalls), "earlier call"))
		}
		text.WriteString("\n- " + strings.Join(a.Calls, "\n- "))
	}
	if called {
		text.WriteString("\n\nWhat those calls did still stands. Check it, and do only what remains.")
	} else {
		text.WriteString(" No earlier attempt made a tool call.")
	}
	m.Text = text.String() + " The work is:\n\n" + w.Text
	return m
}

// copyFiles gives a conversation its own copy of attachments, under the same paths.
// A restored record may name any path, so none may lead out of the attachments.
func copyFiles(from, to workspace.Workspace, files []event.File) error {
	if from == to || len(files) == 0 {
		return nil
	}
	if err := os.MkdirAll(to.Path(workspace.Attachments), 0o755); err != nil {
		return err
	}
	target, err := os.OpenRoot(to.Path(workspace.Attachments))
	if err != nil {
		return err
	}
	defer target.Close()
	for _, file := range files {
		if err := copyFile(from.Path(workspace.Attachments), target, strings.TrimPrefix(file.Path, workspace.Attachments+"/")); err != nil {
			return err
		}
	}
	return nil
}

func copyFile(dir string, target *os.Root, path string) error {
	source, err := os.OpenInRoot(dir, path)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := target.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	copied, err := target.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Sync(), copied.Close())
}
