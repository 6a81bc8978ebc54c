// Package sandbox builds a sandbox from a policy, and runs commands in it.
//
//	box, err := sandbox.Start(ctx, sandbox.Policy{Grants: []sandbox.Grant{{Path: dir, Access: sandbox.Writable}}})
//	defer box.Close()
//	process, err := box.Start(sandbox.Command{Argv: []string{"make"}, Env: box.Env(), Dir: dir, View: sandbox.WriteView}, nil, out, out)
//	exit, err := process.Wait()
//
// This side decides what is visible, and as whom. spore-confine (pkg/sandbox/confine) builds that and
// stays as the parent of every command. The sandbox ends with the process that started it.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spore/spore/pkg/base/sibling"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/sandbox/label"
)

// Sandbox is a running sandbox.
type Sandbox struct {
	*Client
	// Dir holds the policy's Programs and Files, and the door. Tmp is the private temporary
	// directory. Both are paths inside.
	Dir, Tmp string
	// Door is the listening Unix socket that is reachable inside at Dir+"/door".
	Door *os.File
	// Listeners has a socket for each of the policy's Listen, if the sandbox is Contained.
	Listeners []*os.File

	plan       Plan
	env        []string
	shortfalls []Shortfall
	confine    *os.Process
	cgroup     *cgroup
	handed     chan []*os.File
	asking     sync.Mutex // held during a request, so that it gets the files that were sent for it
	closed     func() error
	// onSocket is set once there is a policy, which may be after the process has started.
	onSocket atomic.Pointer[func(SocketUse)]
}

// Start returns once the sandbox is built. An empty Mode is Contained. The context applies only to the building.
func Start(ctx context.Context, policy Policy) (*Sandbox, error) {
	return (*Spare)(nil).Start(ctx, policy)
}

// Start is like the package's Start, but uses the spare's process if that suits the policy.
func (s *Spare) Start(ctx context.Context, policy Policy) (*Sandbox, error) {
	policy.Mode = cmp.Or(policy.Mode, Contained)
	if err := policy.check(); err != nil {
		return nil, err
	}
	program, err := sibling.Path("spore-confine")
	if err != nil {
		return nil, err
	}
	user := chooseIdentity(policy)
	if err := user.refuseRoot(policy.Mode, "this process may not mount, so it cannot lend files to another user"); err != nil {
		return nil, err
	}
	box, err := s.start(ctx, program, policy, user)
	if unmapped, ok := errors.AsType[*noIDMapError](err); ok {
		user = actingAs(mainOwner(policy, unmapped.owner))
		if err = user.refuseRoot(policy.Mode, "the file system of "+unmapped.path+" cannot lend files to another user"); err == nil {
			box, err = s.start(ctx, program, policy, user)
		}
	}
	switch {
	case err == nil:
		return box, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	return nil, explain(err, policy.Mode, program)
}

func (s *Spare) start(ctx context.Context, program string, policy Policy, user identity) (*Sandbox, error) {
	abi, err := landlockABI(policy.Mode)
	if err != nil {
		return nil, err
	}
	box := s.take(policy, user)
	if box == nil {
		box = newSandbox()
	}
	box.plan = Plan{
		Mode: policy.Mode, Landlock: abi, Label: label.New(), NoAgent: policy.NoAgent,
		Processes: policy.Processes, TaskLimit: taskLimit(policy, user), RAM: policy.RAM, FileSize: policy.FileSize,
	}
	if err := box.build(ctx, program, policy, user); err != nil {
		_ = box.Close()
		return nil, err
	}
	return box, nil
}

func (s *Sandbox) build(ctx context.Context, program string, policy Policy, user identity) error {
	// The plan is made while spore-confine boots. Making it during the fork itself would only slow both.
	if s.confine == nil {
		if err := s.launch(program, policy, user, os.Stderr); err != nil {
			return err
		}
	}
	if err := s.makePlan(policy, user); err != nil {
		return err
	}
	if s.plan.Passed {
		if err := s.sendTrees(user); err != nil {
			return err
		}
	}
	if err := s.sendLongTexts(); err != nil {
		return err
	}
	if err := s.sendWatch(policy.Watch); err != nil {
		return err
	}
	events := s.cgroup.memoryEvents()
	defer rpc.CloseFiles(events)
	var refused []Shortfall
	sockets, err := s.ask(ctx, MethodBuild, s.plan, &refused, events...)
	if err != nil {
		return err
	}
	s.shortfalls = append(s.shortfalls, refused...)
	s.Door, s.Listeners = sockets[0], sockets[1:]
	return nil
}

func (s *Sandbox) makePlan(policy Policy, user identity) error {
	s.Dir, s.Tmp = InnerDir, "/tmp"
	if policy.Mode == Contained {
		s.plan.Listen, s.plan.Passed = policy.Listen, user.mounts
	} else if err := s.makeScratch(user); err != nil {
		return err
	}
	s.plan.Dir, s.plan.Path = s.Dir, searchPath(policy)
	s.env = []string{"PATH=" + strings.Join(s.plan.Path, ":"), "TMPDIR=" + s.Tmp}
	if policy.Mode != Contained {
		s.env = append(s.env, "TMPPREFIX="+s.Tmp+"/zsh") // zsh ignores TMPDIR
	}
	laid, err := layOut(policy, user, s.Dir)
	if err != nil {
		return err
	}
	s.plan.Mounts, s.env = laid.sorted, append(s.env, laid.env...)
	s.plan.Layers, s.plan.LayerTree, s.shortfalls = policy.Overlays.Layers, laid.layers, laid.shortfalls
	s.plan.planSockets(policy)
	s.onSocket.Store(&policy.OnSocket)
	if policy.Mode != Contained {
		return s.fillScratch(policy.Programs, laid.files, user)
	}
	return nil
}

// ask calls a method that hands files back.
func (s *Sandbox) ask(ctx context.Context, method string, params, result any, files ...*os.File) ([]*os.File, error) {
	s.asking.Lock()
	defer s.asking.Unlock()
	if err := s.conn.Call(ctx, method, params, result, files...); err != nil {
		return nil, err
	}
	return <-s.handed, nil
}

// Env returns PATH, TMPDIR and what the toolchains on the path need to find their files under another HOME.
func (s *Sandbox) Env() []string { return slices.Clone(s.env) }

// Delegate returns a new connection, for Connect, that may start only ReadView and WriteView commands.
func (s *Sandbox) Delegate() (*os.File, error) {
	ours, theirs, err := rpc.Pair()
	if err != nil {
		return nil, err
	}
	defer func() { _ = ours.Close() }()
	if err := s.conn.Notify(MethodDelegate, nil, ours); err != nil {
		_ = theirs.Close()
		return nil, err
	}
	return theirs, nil
}

// Prepare sets up a view ahead of its first command, and does not wait.
func (s *Sandbox) Prepare(view View) { _ = s.conn.Notify(MethodPrepare, view) }

// SetDeadline makes the sandbox end itself at that time, even if its owner is stopped or stuck by then. A later call moves the
// deadline either way. It does not wait.
func (s *Sandbox) SetDeadline(deadline time.Time) {
	_ = s.conn.Notify(MethodDeadline, time.Until(deadline)) // a sandbox that has ended needs none
}

// Terminal opens a pseudo-terminal inside. The caller keeps the master and gives a command the other end.
func (s *Sandbox) Terminal() (master, terminal *os.File, err error) {
	ends, err := s.ask(context.Background(), MethodTerminal, nil, nil)
	if err != nil {
		return nil, nil, err
	}
	return ends[0], ends[1], nil
}

// Done is closed once the sandbox has ended, by Close, at its deadline or because spore-confine died. Close must still be called.
func (s *Sandbox) Done() <-chan struct{} { return s.conn.Done() }

// Close kills everything inside, and returns once none of it can run. It closes Door and Listeners too.
func (s *Sandbox) Close() error { return s.closed() }

// empty asks spore-confine to kill every other process in the sandbox, and reports whether it did so promptly.
func (s *Sandbox) empty() bool {
	patience := 20 * time.Millisecond
	if s.plan.Watched != nil {
		patience = 2 * time.Second // it also writes down how the open files were left
	}
	answered := make(chan error, 1)
	go func() { answered <- s.conn.Call(context.Background(), MethodEnd, nil, nil) }()
	select {
	case err := <-answered:
		return err == nil
	case <-time.After(patience):
		return false
	}
}

func (s *Sandbox) end() (err error) {
	if s.confine != nil {
		quick := s.plan.Mode == Contained && s.cgroup == nil
		emptied := s.Door != nil && (quick || s.plan.Watched != nil) && s.empty() && quick
		_ = s.confine.Kill()
		if emptied {
			go func() { _, _ = s.confine.Wait() }() // only the namespaces are left to tear down
		} else {
			_, _ = s.confine.Wait() // a PID namespace ends before its first process is reported dead
		}
		s.conn.Close()
	}
	if s.plan.Scratch != "" {
		err = s.plan.Clear()
	}
	rpc.CloseFiles(append([]*os.File{s.Door}, s.Listeners...))
	return errors.Join(err, s.cgroup.remove())
}

// Cover hides again a path of the policy's Hide, once the host has put another file there.
func (s *Sandbox) Cover(ctx context.Context, path string) error {
	return s.conn.Call(ctx, MethodCover, []byte(path), nil)
}
