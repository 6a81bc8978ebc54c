package runner

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spore/spore/pkg/base/sibling"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/background"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// Resident is a runner in the process of its sender, which saves starting another. It serves one workspace, once.
type Resident struct {
	// Settle must detach the process from whoever started it, and make diagnostics its stderr. It gets the arguments that a runner
	// would have had.
	Settle func(diagnostics *os.File, args ...string) error

	spares *spares
	// inherited stays open until the turn starts, since an attachment may be named /dev/fd/3.
	inherited []int

	checked *checkedPlan
	service *service
	rec     *record.Record
	done    chan struct{}
}

// Prepare starts the broker and the sandbox of a turn that this process expects to run. The Resident may be nil.
func (r *Resident) Prepare(settings *config.Config) {
	if r == nil || r.spares != nil {
		return
	}
	r.inherited = withholdInherited()
	// The broker and the sandbox must not hold the shell's stderr. They write to a pipe, which is copied to this process's stderr
	// of the moment.
	complaints, stderr, err := os.Pipe()
	if err == nil {
		go func() { _, _ = io.Copy(os.Stderr, complaints) }()
	}
	r.spares = startSpares(settings, stderr)
}

// Abandon ends what Prepare has started, unless this process has become the runner. The Resident may be nil.
func (r *Resident) Abandon() {
	if r != nil && r.spares != nil && r.done == nil {
		r.spares.discard()
	}
}

// Check is like the package's Check, but keeps the plan for the turn that this process may then run. The Resident may be nil.
func (r *Resident) Check(ws workspace.Workspace, settings *config.Config, def *definition.Definition, terms record.Terms) error {
	checked, err := checkTurn(ws, settings, def, terms)
	if r != nil && r.done == nil {
		if r.checked = checked; checked != nil {
			checked.request.Settings = settings.Data() // to compare with what the runner loads
		}
	}
	return err
}

// Wake makes sure that a runner sees what deliver writes, and becomes that runner if the spore has none. open returns the record
// that deliver writes to. The Resident then closes that record: see Holds.
func (r *Resident) Wake(ws workspace.Workspace, open func() (*record.Record, error), deliver func() error) (started bool, err error) {
	if r.done != nil {
		return Wake(ws, deliver)
	}
	lock, err := ws.TryLock()
	if err != nil {
		return false, err
	} else if lock == nil {
		r.Abandon()
		return Wake(ws, deliver)
	}
	if err := r.settle(ws); err != nil {
		lock.Release()
		return false, fault.From(err, fault.StartFailed)
	}
	r.Prepare(nil) // in case the sender expected another runner
	closeAll(r.inherited)
	if r.checked != nil {
		r.spares.expect(r.checked.plan.Routes[0].URL)
	}
	s := newService(r.spares)
	r.service, s.checked = s, r.checked
	if r.rec, err = open(); err == nil {
		err = deliver()
	}
	r.done = make(chan struct{})
	go func() {
		defer close(r.done)
		defer s.close()
		if r.rec == nil {
			lock.Release()
		} else if err := s.serve(r.rec, lock); err != nil {
			fmt.Fprintln(os.Stderr, "spore:", err)
		}
	}()
	return true, err
}

func (r *Resident) settle(ws workspace.Workspace) error {
	diagnostics, err := background.OpenDiagnostics(ws)
	if err != nil {
		return err
	}
	defer diagnostics.Close()
	return r.Settle(diagnostics, background.Arguments(sibling.RunnerVerb, ws)...)
}

// Holds reports whether closing the record is left to Wait. The Resident may be nil.
func (r *Resident) Holds(rec *record.Record) bool { return r != nil && r.rec == rec }

// Rest waits a moment between two reads of the record. A reader that woke at each commit would slow a busy turn in this process.
// The wait ends early with the turn. The Resident may be nil.
func (r *Resident) Rest(ctx context.Context) {
	if r == nil || r.done == nil {
		return
	}
	select {
	case <-r.service.turnEnded:
	case <-r.done:
	case <-time.After(rest):
	case <-ctx.Done():
	}
}

// Wait returns once the runner, if there has been one, has no more to do.
func (r *Resident) Wait() {
	if r.done != nil {
		<-r.done
	}
	if r.rec != nil {
		r.rec.Close()
	}
}
