package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"github.com/spore/spore/pkg/base/short"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/clock"
	"github.com/spore/spore/pkg/operate/hook"
	"github.com/spore/spore/pkg/operate/launch"
	"github.com/spore/spore/pkg/operate/lookup"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/attach"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/spore"
)

// Receipt says what became of a verified request.
type Receipt string

// The receipts.
const (
	Accepted Receipt = "accepted"
	Repeated Receipt = "repeated"
	Filtered Receipt = "filtered"
)

// Receive stores a verified request for one spore. It waits there until dispatch.Release.
func Receive(host *spore.Host, name string, k hook.Hook, d hook.Delivery) (Receipt, error) {
	if host.Starter.Launcher != nil {
		arrival := launch.Arrival[hook.Delivery]{Hook: k.Name, Dedupe: k.Dedupe, MaxHeld: k.MaxHeld, Delivery: d}
		return launch.Relay[Receipt](context.Background(), host.Starter.Launcher, launch.MethodReceive, name, arrival)
	}
	return receive(host, name, k, d, record.Arrival{})
}

func receive(host *spore.Host, name string, k hook.Hook, d hook.Delivery, arrival record.Arrival) (Receipt, error) {
	rec, err := lookup.Record(host.Config, name)
	if err != nil {
		return "", err
	}
	defer rec.Close()
	arrival.Hook, arrival.Event, arrival.Ref, arrival.Key = k.Name, d.Event, d.Ref, d.Key
	if d.Filtered != "" {
		arrival.Outcome, arrival.Detail = record.Filtered, d.Filtered
		return Filtered, rec.Write(func(tx record.Tx) { tx.Drop(arrival) })
	}
	receipt := Accepted
	isNew := func(tx record.Tx) bool {
		if tx.Repeat(k.Name, d.Key, k.Dedupe) {
			receipt = Repeated
		} else if tx.CountHeld(k.Name) >= k.MaxHeld {
			tx.Fail(hookFull(rec.Workspace, k, tx.LastTurn()))
		}
		return receipt == Accepted
	}
	// Check now as well as below, so that no files are written for a repeat.
	if err := rec.Write(func(tx record.Tx) { isNew(tx) }); err != nil || receipt == Repeated {
		return receipt, err
	}
	stored, err := storeDelivery(host, rec, d)
	if err != nil {
		return "", err
	}
	arrival.Files = stored.Files
	err = rec.WriteSynced(func(tx record.Tx) {
		if isNew(tx) {
			tx.Arrive(arrival)
		}
	})
	if err != nil || receipt == Repeated {
		stored.Discard()
	}
	return receipt, err
}

// hookFull is the error for a hook with too many waiting requests. The cause goes in the hint, which the sender is not
// shown.
func hookFull(ws workspace.Workspace, k hook.Hook, last record.Turn) *fault.Error {
	full := fault.New(fault.HookFull, "the hook already has %s waiting", short.Plural(k.MaxHeld, "payload"))
	if last.StopReason == event.Question {
		return full.Hint("%s", clock.AwaitsAnswer(ws, last))
	}
	return full.Hint("spore show %s says what they wait for; the hook's maxHeld is the limit", ws.Name)
}

func storeDelivery(host *spore.Host, rec *record.Record, d hook.Delivery) (attach.Stored, error) {
	if workspace.FreeSpace(rec.Workspace.Dir)-int64(len(d.Payload)) < host.Config.FreeFloor {
		return attach.Stored{}, fault.New(fault.DiskFull, "the disk is down to its minimum of free space").Hint("free some space")
	}
	name := "payload"
	if json.Valid(d.Payload) {
		name += ".json"
	}
	headers, _ := json.Marshal(d.Headers)
	return attach.Store(rec.Workspace, []attach.File{
		{Name: name, Content: bytes.NewReader(d.Payload)}, {Name: "headers.json", Content: bytes.NewReader(headers)},
	}, host.Config.FreeFloor)
}

// NoteRefusal records in each named spore that a request to a hook was refused.
func NoteRefusal(host *spore.Host, hookName string, why error, spores ...string) (err error) {
	for _, name := range spores {
		if host.Starter.Launcher != nil {
			_, failed := launch.Relay[bool](context.Background(), host.Starter.Launcher, launch.MethodRefusal, name, launch.Refusal{Hook: hookName, Why: why.Error()})
			err = errors.Join(err, failed)
			continue
		}
		err = errors.Join(err, lookup.Write(host.Config, name, func(tx record.Tx) {
			tx.Drop(record.Arrival{Hook: hookName, Outcome: record.Refused, Detail: why.Error()})
		}))
	}
	return err
}
