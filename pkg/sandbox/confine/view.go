package confine

import (
	"errors"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/timerslack"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/sandbox/confine/seccomp"
	"github.com/spore/spore/pkg/sandbox/confine/watch"
)

// commandNice lets the host's own work, and the agent, go ahead of an agent's commands.
const commandNice = 10

// view is a thread that has confined itself. Namespaces, capabilities, Landlock and seccomp all
// belong to a thread and pass to its children, so a command costs one fork and nothing else.
type view struct {
	work   chan func()
	thread int
}

// newView starts a view's thread. inner is the nested namespace for the narrower views of a Contained sandbox, and nil otherwise.
func newView(plan *sandbox.Plan, kind sandbox.View, inner *nested, supervisor *watch.Supervisor) (*view, error) {
	v := &view{work: make(chan func())}
	go func() {
		runtime.LockOSThread() // never unlocked, so that the thread ends with the goroutine
		v.thread = unix.Gettid()
		for job := range v.work {
			job()
		}
	}()
	var err error
	if v.do(func() { err = enter(plan, kind, inner, supervisor) }); err != nil {
		close(v.work)
		return nil, err
	}
	return v, nil
}

func (v *view) do(job func()) {
	done := make(chan struct{})
	v.work <- func() {
		job()
		close(done)
	}
	<-done
}

// enter confines the calling thread.
func enter(plan *sandbox.Plan, kind sandbox.View, inner *nested, supervisor *watch.Supervisor) error {
	if inner != nil {
		if err := errors.Join(unix.Unshare(unix.CLONE_FS), unix.Setns(inner.pidfd, unix.CLONE_NEWNS|unix.CLONE_NEWPID), unix.Unshare(unix.CLONE_NEWNS)); err != nil {
			return doing("enter the commands' namespaces", err)
		}
		if err := narrowMounts(plan, kind); err != nil {
			return err
		}
	}
	if kind != sandbox.AgentView || plan.NoAgent {
		timerslack.Tighten()
	}
	if kind != sandbox.AgentView && !plan.NoAgent {
		defer func() { _ = unix.Setpriority(unix.PRIO_PROCESS, 0, commandNice) }() // refused only if it is nicer already
	}
	if plan.Mode != sandbox.Unsafe || isWatched(plan, kind) {
		// With no new privileges, not even uid 0 gets a capability back by executing a program. A filter needs it too.
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return doing("drop privileges", err)
		}
	}
	if plan.Mode != sandbox.Unsafe {
		var none [2]unix.CapUserData
		if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
			return doing("drop privileges", err)
		}
		if err := restrict(plan, kind); err != nil {
			return err
		}
	}
	return doing("load the system call filter", filterCalls(plan, kind, supervisor))
}

// isWatched reports whether the supervisor makes all of a view's changes for it.
func isWatched(plan *sandbox.Plan, kind sandbox.View) bool {
	return plan.Watched != nil && kind != sandbox.ReadView
}

func filterCalls(plan *sandbox.Plan, kind sandbox.View, supervisor *watch.Supervisor) error {
	listen := func(filter seccomp.Filter, serve func(*watch.View, *seccomp.Listener)) error {
		listener, err := filter.Listen()
		if err != nil {
			return err
		}
		view, err := supervisor.View(plan, kind)
		if err == nil {
			go serve(view, listener)
		}
		return err
	}
	watched, watching, contained := isWatched(plan, kind), seccomp.Watched, seccomp.Contained
	if plan.Sockets.Supervised {
		watching, contained = seccomp.WatchedSockets, seccomp.ContainedSockets
	}
	if watched {
		if err := listen(watching, (*watch.View).Serve); errors.Is(err, unix.EBUSY) {
			return fault.New(fault.ContainFailed, "changes cannot be recorded here, since a process can have only one seccomp listener, and the container's manager has it").
				Hint("turn off the container's system call interception, or lend the directory under reads:")
		} else if err != nil {
			return err
		}
	}
	switch {
	case plan.Mode == sandbox.Unsafe:
		return nil
	case plan.Mode == sandbox.Uncontained && plan.Landlock < sandbox.ABIUnixSockets:
		return seccomp.NoUnixSockets.Load()
	case plan.Mode == sandbox.Uncontained:
		return seccomp.Uncontained.Load()
	case watched:
		return seccomp.ContainedWatched.Load()
	}
	if err := listen(contained, (*watch.View).ServeRarely); !errors.Is(err, unix.EBUSY) {
		return err
	}
	if plan.Sockets.Supervised && plan.Sockets.Exposed {
		return seccomp.NoUnixSockets.Load() // without a listener, nothing can tell the host's sockets from the sandbox's own
	}
	return seccomp.Contained.Load() // setgid then fails with ENOSYS
}

// fork runs on a view's thread, so it sees the files as the command will.
func fork(command sandbox.Command, path []string, fds []uintptr) (int, error) {
	attributes := &syscall.ProcAttr{Dir: command.Dir, Env: command.Env, Files: fds, Sys: &syscall.SysProcAttr{Setsid: true}}
	for i := 0; command.Terminal && i < len(fds) && !attributes.Sys.Setctty; i++ {
		_, err := unix.IoctlGetTermios(int(fds[i]), unix.TCGETS)
		attributes.Sys.Setctty, attributes.Sys.Ctty = err == nil, i
	}
	if unix.Access(command.Dir+"/.", unix.X_OK) != nil {
		return 0, fault.New(fault.NoSuchDirectory, "%q is not a directory that the sandbox can enter", command.Dir)
	}
	name := command.Argv[0]
	program, found := lookUp(name, path)
	if !found {
		return 0, fault.New(fault.CommandNotFound, "%q is not on the sandbox's PATH", name)
	}
	pid, err := syscall.ForkExec(program, command.Argv, attributes)
	if errors.Is(err, unix.ENOEXEC) { // a script with no #! line, as for execvp
		pid, err = syscall.ForkExec("/bin/sh", append([]string{"sh", program}, command.Argv[1:]...), attributes)
	}
	switch {
	case err == nil:
		return pid, nil
	case errors.Is(err, unix.ENOENT):
		return 0, fault.New(fault.CommandNotFound, "%q, or its interpreter, does not exist in the sandbox", name)
	case errors.Is(err, unix.EINVAL):
		return 0, fault.New(fault.CannotExecute, "cannot run %q: an argument or a variable holds a NUL byte", name)
	}
	return 0, fault.New(fault.CannotExecute, "cannot run %q: %w", name, err)
}

func lookUp(name string, path []string) (string, bool) {
	if strings.Contains(name, "/") {
		return name, true
	}
	for _, dir := range path {
		var stat unix.Stat_t
		if program := filepath.Join(dir, name); unix.Stat(program, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG && unix.Access(program, unix.X_OK) == nil {
			return program, true
		}
	}
	return "", false
}
