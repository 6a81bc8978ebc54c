package launch

import (
	"context"
	"os"

	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// The launcher's methods for a courier. The first two are sent with a pipe, and the delivery lock is held until the pipe
// closes.
const (
	MethodTryDuty   = "duty.try"
	MethodAwaitDuty = "duty.await"
	MethodAttempted = "attempted"
)

// Clerk is the deliver.Clerk of a confined server.
type Clerk struct{ Launcher *rpc.Conn }

// TakeDuty takes the delivery lock, and returns a file to close when the deliveries are done. It returns nil if another
// process has the lock.
func (c Clerk) TakeDuty(ws workspace.Workspace, wait bool) (*os.File, error) {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	method, taken := MethodTryDuty, false
	if wait {
		method = MethodAwaitDuty
	}
	if err := c.Launcher.Call(context.Background(), method, ws.Name, &taken, theirs); err != nil || !taken {
		_ = ours.Close()
		return nil, err
	}
	return ours, nil
}

// Attempted records how far a delivery has come.
func (c Clerk) Attempted(ws workspace.Workspace, d record.Delivery) error {
	d.Notice = nil // it never changes
	_, err := Relay[bool](context.Background(), c.Launcher, MethodAttempted, ws.Name, d)
	return err
}
