package confine

import (
	"context"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/sandbox"
)

// session is one connection. It reaches only the commands that it started.
type session struct {
	commands *commands
	widest   sandbox.View
	started  sync.Map // request number to *command
}

// table returns the methods of a connection that may start commands in any view up to widest.
func (c *commands) table(widest sandbox.View) rpc.Table {
	s := &session{commands: c, widest: widest}
	return rpc.Table{
		sandbox.MethodStart:  rpc.Ordered(s.start),
		sandbox.MethodWait:   rpc.Func(s.wait),
		sandbox.MethodSignal: rpc.Ordered(s.signal),
		sandbox.MethodKill:   rpc.Func(s.kill),
	}
}

func (s *session) start(ctx context.Context, request sandbox.StartRequest) (rpc.None, error) {
	spec := request.Unpack()
	if spec.View < sandbox.ReadView || spec.View > min(s.widest, s.commands.widest()) {
		return rpc.None{}, fault.New(fault.Denied, "this connection may not start a command in view %d", spec.View)
	}
	if len(spec.Argv) == 0 || len(request.Sent) > rpc.MaxFiles {
		return rpc.None{}, fault.New(fault.Usage, "a command needs a program, and takes at most %d files", rpc.MaxFiles)
	}
	files := rpc.TakeFiles(ctx)
	defer rpc.CloseFiles(files)
	null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return rpc.None{}, doing("open /dev/null", err)
	}
	defer func() { _ = unix.Close(null) }()
	fds := make([]uintptr, max(3, len(request.Sent)))
	for i := range fds {
		if fds[i] = uintptr(null); i < len(request.Sent) && request.Sent[i] && len(files) > 0 {
			fds[i], files = files[0].Fd(), files[1:]
			// Go makes its pipes non-blocking, which few programs expect.
			_ = unix.SetNonblock(int(fds[i]), false)
		}
	}
	started, err := s.commands.start(spec, fds)
	if err == nil {
		s.started.Store(request.ID, started)
	}
	return rpc.None{}, err
}

func (s *session) find(id int64) (*command, error) {
	if found, ok := s.started.Load(id); ok {
		return found.(*command), nil
	}
	return nil, fault.New(fault.NotFound, "this connection started no command %d", id)
}

func (s *session) wait(ctx context.Context, id int64) (sandbox.Exit, error) {
	target, err := s.find(id)
	if err != nil {
		return sandbox.Exit{}, err
	}
	select {
	case <-target.ended:
	case <-ctx.Done():
		return sandbox.Exit{}, ctx.Err()
	}
	exit := target.exit
	if exit.Limit == "" && exit.Code != 0 && s.commands.plan.Processes > 0 && s.commands.ranOutOfProcesses(target.label) {
		exit.Limit = sandbox.ProcessLimit
	}
	if exit.Limit != "" && exit.Limit != sandbox.FileSizeLimit {
		// Do not answer until the command's other processes are dead too.
		s.commands.kill(target.label, "")
	}
	return exit, nil
}

func (s *session) signal(_ context.Context, request sandbox.SignalRequest) (rpc.None, error) {
	target, err := s.find(request.ID)
	if err == nil {
		err = s.commands.signal(target, request.Signal)
	}
	return rpc.None{}, err
}

func (s *session) kill(_ context.Context, id int64) (rpc.None, error) {
	target, err := s.find(id)
	if err == nil {
		s.commands.kill(target.label, "")
	}
	return rpc.None{}, err
}
