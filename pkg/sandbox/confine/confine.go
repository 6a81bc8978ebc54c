// Package confine is the inside of a sandbox: it builds what pkg/sandbox planned, then starts,
// watches and ends commands until its first connection closes.
//
// In a Contained sandbox it is PID 1 of new namespaces, where it holds capabilities. No command
// gets any: each is forked from a thread that has given them up for good (see view).
package confine

import (
	"context"
	"fmt"
	"math"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/sandbox/confine/watch"
)

// server is one sandbox.
type server struct {
	owner      *rpc.Conn
	plan       sandbox.Plan
	trees      []*os.File
	watching   []*os.File
	commands   *commands
	built      chan struct{}
	deadline   *time.Timer
	shortfalls []sandbox.Shortfall
}

// Serve answers the sandbox's owner on an inherited socket, and returns when the owner has gone or the deadline has passed.
// It must be called from the main goroutine.
func Serve(fd int) error {
	// The main thread represents the whole process, so it must never become a view's thread.
	runtime.LockOSThread()
	// This program may have been executed by descriptor. It would then be named after that number.
	_ = os.WriteFile("/proc/self/comm", []byte("spore-confine"), 0)
	if err := unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return os.NewSyscallError("close_range", err)
	}
	socket, err := rpc.Inherited(fd)
	if err != nil {
		return err
	}
	s := &server{built: make(chan struct{}), deadline: time.NewTimer(math.MaxInt64)}
	select {
	case <-rpc.Accept(socket, s.ownerTable).Done():
	case <-s.deadline.C:
	}
	select {
	case <-s.built:
		if s.plan.Mode != sandbox.Contained || s.plan.Watched != nil {
			s.commands.end()
		}
		if s.plan.Mode != sandbox.Contained {
			return s.plan.Clear()
		}
	default:
	}
	return nil
}

func (s *server) ownerTable(owner *rpc.Conn) rpc.Table {
	s.owner, s.commands = owner, newCommands(&s.plan)
	table := s.commands.table(sandbox.AgentView)
	table[sandbox.MethodTrees] = rpc.Notice(func(ctx context.Context, _ rpc.None) {
		s.trees = append(s.trees, rpc.TakeFiles(ctx)...)
	})
	table[sandbox.MethodWatch] = rpc.Notice(func(ctx context.Context, _ rpc.None) { s.watching = rpc.TakeFiles(ctx) })
	table[sandbox.MethodFlush] = rpc.Func(func(context.Context, rpc.None) (int64, error) { return s.commands.supervisor.Flush() })
	table[sandbox.MethodCover] = rpc.Func(func(_ context.Context, path []byte) (rpc.None, error) {
		return rpc.None{}, s.commands.cover(string(path))
	})
	long := texts{}
	table[sandbox.MethodText] = rpc.Notice(long.take)
	table[sandbox.MethodBuild] = rpc.Ordered(func(ctx context.Context, plan sandbox.Plan) ([]sandbox.Shortfall, error) {
		s.plan = plan
		s.commands.supervisor = watch.New(&s.plan, s.watching)
		s.commands.supervisor.ReportSocket = func(use sandbox.SocketUse) { _ = owner.Notify(sandbox.MethodSocket, use) }
		defer close(s.built)
		for _, events := range rpc.TakeFiles(ctx) {
			s.commands.kernelKills.events = events
		}
		if err := long.fill(s.plan.Mounts); err != nil {
			return nil, err
		}
		sockets, err := s.build()
		_, err = s.hand(sockets, sandbox.BlamePath(err))
		return s.shortfalls, err
	})
	table[sandbox.MethodPrepare] = rpc.Notice(func(_ context.Context, kind sandbox.View) { go s.commands.prepareView(kind) })
	table[sandbox.MethodDelegate] = rpc.Notice(func(ctx context.Context, _ rpc.None) {
		for _, socket := range rpc.TakeFiles(ctx) {
			rpc.Serve(socket, s.commands.table(sandbox.WriteView))
		}
	})
	table[sandbox.MethodTerminal] = rpc.Ordered(func(context.Context, rpc.None) (rpc.None, error) {
		return s.hand(openTerminal())
	})
	table[sandbox.MethodDial] = rpc.Func(func(_ context.Context, port uint16) (rpc.None, error) { return s.hand(dialLoopback(port)) })
	table[sandbox.MethodDeadline] = rpc.Notice(func(_ context.Context, left time.Duration) { s.deadline.Reset(left) })
	table[sandbox.MethodEnd] = rpc.Notice(func(context.Context, rpc.None) { s.commands.end() })
	return table
}

// hand gives files to the owner.
func (s *server) hand(files []*os.File, err error) (rpc.None, error) {
	defer rpc.CloseFiles(files)
	if err != nil {
		return rpc.None{}, err
	}
	return rpc.None{}, s.owner.Notify(sandbox.MethodFiles, nil, files...)
}

// build returns the door and the listeners.
func (s *server) build() ([]*os.File, error) {
	if s.plan.Mode == sandbox.Contained {
		if os.Getpid() != 1 {
			return nil, fault.New(fault.Usage, "a contained sandbox must be built by the first process of new namespaces")
		}
		var err error
		if s.shortfalls, err = buildRoot(s.plan, s.trees); err != nil {
			return nil, err
		}
		if err := dropOverlayRights(); err != nil {
			return nil, err
		}
		if err := raiseLoopback(); err != nil {
			return nil, err
		}
	}
	sockets, err := listenAll(s.plan)
	if err == nil {
		err = s.seal()
	}
	if err == nil {
		err = s.commands.prepare()
	}
	return sockets, err
}

// seal sets what every process inside inherits.
func (s *server) seal() error {
	// Ask the kernel to kill these processes first when the host runs out of memory. It is only a preference.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("900"), 0)
	if s.plan.Mode == sandbox.Contained {
		if err := sealRoot(s.plan); err != nil {
			return err
		}
	} else if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	// Go keeps these two signals ignored if it inherited them that way, and commands would inherit that too.
	if signal.Ignored(syscall.SIGHUP) || signal.Ignored(syscall.SIGINT) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT)
	}
	// A limit of one byte stops even a dump that is piped to a program on the host.
	if err := lowerLimit(0, unix.RLIMIT_CORE, 1); err != nil {
		return err
	}
	if s.plan.FileSize > 0 {
		if err := lowerLimit(0, unix.RLIMIT_FSIZE, uint64(s.plan.FileSize)); err != nil {
			return err
		}
	}
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	return s.plan.Label.Wear()
}

// lowerLimit sets a process's soft and hard limits, unless the hard one is lower already.
func lowerLimit(pid, resource int, value uint64) error {
	var limit unix.Rlimit
	err := unix.Prlimit(pid, resource, nil, &limit)
	if err == nil {
		value = min(value, limit.Max)
		err = unix.Prlimit(pid, resource, &unix.Rlimit{Cur: value, Max: value}, nil)
	}
	return doing("set a resource limit", err)
}

// doing names the step that failed. It returns nil for nil.
func doing(step string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", step, err)
}
