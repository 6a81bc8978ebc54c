package runner

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/sibling"
)

// startCourier hands any pending deliveries to a process that links the network code, and does not wait for it.
// If that fails they stay in the record, for the next tick.
func startCourier(rec *record.Record) {
	var due time.Time
	if rec.Read(func(tx record.Tx) { due = tx.NextDelivery() }) != nil || due.IsZero() {
		return
	}
	program, err := sibling.Path("spore-tick")
	courier := &exec.Cmd{
		Path: program, Args: []string{program, "--deliver", rec.Workspace.Name, "--home", rec.Workspace.Home},
		Dir: "/", SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err == nil {
		err = courier.Start()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot deliver:", err)
		return
	}
	go func() { _ = courier.Wait() }()
}
