package sandbox

import (
	"context"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/protocol/rpc"
)

// Client starts commands in a sandbox. It is safe for concurrent use.
type Client struct {
	conn   *rpc.Conn
	lastID atomic.Int64
	// foreign is true if the user inside the sandbox is not this process's user.
	foreign bool
}

// Connect takes over a connection that Sandbox.Delegate made.
func Connect(conn *os.File) *Client { return &Client{conn: rpc.Serve(conn, nil)} }

// Process is a command with all that it starts.
type Process struct {
	conn *rpc.Conn
	id   int64
	wait func() (Exit, error)
}

// Start runs a command in a session of its own. The files become its descriptors 0, 1, 2 and so on;
// a nil or missing one of the first three is /dev/null. The caller may close them on return.
func (c *Client) Start(command Command, files ...*os.File) (*Process, error) {
	request := pack(c.lastID.Add(1), command)
	var sent []*os.File
	for _, file := range files {
		request.Sent = append(request.Sent, file != nil)
		if file == nil {
			continue
		}
		sent = append(sent, file)
		if c.foreign {
			sharePipe(file)
		}
	}
	if err := c.conn.Call(context.Background(), MethodStart, request, nil, sent...); err != nil {
		return nil, err
	}
	return &Process{conn: c.conn, id: request.ID, wait: sync.OnceValues(func() (exit Exit, err error) {
		err = c.conn.Call(context.Background(), MethodWait, request.ID, &exit)
		return exit, err
	})}, nil
}

// sharePipe lets another user reopen a nameless pipe that it holds, as >/dev/stdout does.
func sharePipe(file *os.File) {
	raw, err := file.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		var fs unix.Statfs_t
		if unix.Fstatfs(int(fd), &fs) == nil && fs.Type == unix.PIPEFS_MAGIC {
			_ = unix.Fchmod(int(fd), 0o666)
		}
	})
}

// Wait returns once the command's first process has ended. Processes that it left in the background keep running. Wait may be
// called many times. The error is a fault.PeerGone if the sandbox ended first.
func (p *Process) Wait() (Exit, error) { return p.wait() }

// Signal signals the process group of the first process, unless that process has ended.
func (p *Process) Signal(signal syscall.Signal) error {
	return p.conn.Call(context.Background(), MethodSignal, SignalRequest{ID: p.id, Signal: signal}, nil)
}

// Kill ends every process that the command started, even after Wait, and returns once they are dead.
func (p *Process) Kill() error { return p.conn.Call(context.Background(), MethodKill, p.id, nil) }
