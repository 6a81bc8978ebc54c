package confine

import (
	"errors"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/sandbox/confine/watch"
	"github.com/spore/spore/pkg/sandbox/label"
)

// command is one command: its first process and, through its label, every process that it starts.
type command struct {
	pid     int
	label   label.Label
	view    sandbox.View
	idle    time.Duration
	timeout *time.Timer
	ended   chan struct{}
	exit    sandbox.Exit // under commands.mutex until ended is closed
}

// commands starts and ends a sandbox's commands.
type commands struct {
	plan       *sandbox.Plan
	supervisor *watch.Supervisor
	ending     sync.Once

	// starting is held from before a fork until the child is listed, and guards the next three.
	starting sync.Mutex
	views    [sandbox.AgentView + 1]*view
	inner    *nested
	last     label.Label

	mutex       sync.Mutex
	running     map[int]*command // by the first process, until it is reaped
	agents      map[label.Label]bool
	limitHit    map[label.Label]sandbox.Limit // the limit that ended a command; not in command, since a limit may be hit after the first process is reaped
	kernelKills killCounter

	forked, watch chan struct{}
}

func newCommands(plan *sandbox.Plan) *commands {
	return &commands{
		plan: plan, running: map[int]*command{}, agents: map[label.Label]bool{}, limitHit: map[label.Label]sandbox.Limit{},
		forked: make(chan struct{}, 1), watch: make(chan struct{}, 1),
	}
}

// prepare gets ready for the first command. A view is made only when it is needed, unless making it could show that the policy
// must be refused.
func (c *commands) prepare() (err error) {
	c.last = c.plan.Label
	go c.reap()
	go (&watchdog{commands: c}).run()
	switch {
	case c.plan.Mode == sandbox.Uncontained:
		c.starting.Lock()
		defer c.starting.Unlock()
		for kind := c.widest(); kind >= sandbox.WriteView && err == nil; kind-- {
			_, err = c.view(kind)
		}
	case c.plan.Watched != nil:
		c.starting.Lock()
		defer c.starting.Unlock()
		_, err = c.view(c.widest())
	case c.plan.NoAgent:
		go c.prepareView(sandbox.WriteView)
	}
	return err
}

// prepareView makes a view ahead of its first command.
func (c *commands) prepareView(kind sandbox.View) {
	c.starting.Lock()
	defer c.starting.Unlock()
	_, _ = c.view(kind) // after a failure, the first command tries again and reports the error
}

// widest is the view that this process's own mounts give.
func (c *commands) widest() sandbox.View {
	if c.plan.NoAgent {
		return sandbox.WriteView
	}
	return sandbox.AgentView
}

func (c *commands) view(kind sandbox.View) (_ *view, err error) {
	if c.views[kind] != nil {
		return c.views[kind], nil
	}
	var inner *nested
	if c.plan.Mode == sandbox.Contained && kind != c.widest() {
		if c.inner == nil {
			if c.inner, err = startNested(); err != nil {
				return nil, doing("make the commands' PID namespace", err)
			}
		}
		inner = c.inner
	}
	c.views[kind], err = newView(c.plan, kind, inner, c.supervisor)
	return c.views[kind], err
}

func (c *commands) start(spec sandbox.Command, fds []uintptr) (*command, error) {
	c.starting.Lock()
	defer c.starting.Unlock()
	thread, err := c.view(spec.View)
	if err != nil {
		return nil, fault.From(err, fault.ContainFailed)
	}
	if !c.plan.Label.Shares(c.last + 1) {
		return nil, fault.New(fault.TooLarge, "this sandbox has run as many commands as it can")
	}
	c.last++
	started := &command{label: c.last, view: spec.View, idle: spec.Idle, ended: make(chan struct{})}
	if started.pid, err = c.forkAs(started, func() (pid int, err error) {
		thread.do(func() { pid, err = fork(spec, c.plan.Path, fds) })
		return pid, err
	}); err != nil {
		return nil, err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.running[started.pid] = started
	if spec.Timeout > 0 {
		started.timeout = time.AfterFunc(spec.Timeout, func() { c.kill(started.label, sandbox.TimeLimit) })
	}
	wake(c.forked)
	if spec.View == sandbox.AgentView {
		c.agents[started.label] = true
	}
	if spec.Idle > 0 || spec.View != sandbox.AgentView && (c.plan.Processes > 0 || c.plan.RAM > 0) {
		wake(c.watch)
	}
	return started, nil
}

// forkAs gives this process the command's label and task limit during the fork, so that the child has them from its first
// instruction. At other times this process keeps a higher limit, as does the agent, so both can always make a thread.
func (c *commands) forkAs(started *command, fork func() (int, error)) (int, error) {
	if err := started.label.Wear(); err != nil {
		return 0, err
	}
	defer func() { _ = c.plan.Label.Wear() }()
	if c.plan.TaskLimit == 0 || started.view == sandbox.AgentView {
		return fork()
	}
	var own unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NPROC, &own); err != nil {
		return 0, err
	}
	tasks := min(uint64(c.plan.TaskLimit), own.Max)
	if err := unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: tasks, Max: own.Max}); err != nil {
		return 0, err
	}
	defer func() { _ = unix.Setrlimit(unix.RLIMIT_NPROC, &own) }()
	pid, err := fork()
	if err == nil {
		_ = lowerLimit(pid, unix.RLIMIT_NPROC, tasks) // it may have ended already
	}
	return pid, err
}

func wake(sleeper chan struct{}) {
	select {
	case sleeper <- struct{}{}:
	default:
	}
}

// reap collects first processes, and the orphans that this process inherits.
func (c *commands) reap() {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if errors.Is(err, syscall.ECHILD) {
			<-c.forked
		} else if err == nil {
			c.finish(pid, status)
			runtime.Gosched() // otherwise the goroutine that waits for the command might stay queued behind the next Wait4
		}
	}
}

func (c *commands) finish(pid int, status syscall.WaitStatus) {
	c.starting.Lock()
	if c.inner != nil && pid == c.inner.pid {
		os.Exit(1) // its namespace cannot be used again, so the sandbox is over
	}
	c.starting.Unlock()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	ended := c.running[pid]
	if ended == nil {
		return
	}
	delete(c.running, pid)
	if ended.timeout != nil {
		ended.timeout.Stop()
	}
	if ended.exit.Code = status.ExitStatus(); status.Signaled() {
		ended.exit.Code, ended.exit.Signal = 128+int(status.Signal()), int(status.Signal())
	}
	switch exit := &ended.exit; {
	case exit.Code == 0: // it may have finished just as it hit a limit
	case c.limitHit[ended.label] != "":
		exit.Limit = c.limitHit[ended.label]
	case exit.Code == 128+int(syscall.SIGXFSZ) && c.plan.FileSize > 0:
		exit.Limit = sandbox.FileSizeLimit
	case exit.Code == 128+int(syscall.SIGKILL) && c.kernelKills.rose():
		exit.Limit = sandbox.RAMLimit
	}
	close(ended.ended)
}

// kill ends every process with a label. The limit, if any, is recorded as the cause.
func (c *commands) kill(victim label.Label, limit sandbox.Limit) {
	c.mutex.Lock()
	if limit != "" && c.limitHit[victim] == "" {
		c.limitHit[victim] = limit
	}
	c.mutex.Unlock()
	label.Kill(func(other label.Label) bool { return other == victim })
}

// ranOutOfProcesses reports whether a failed command had hit the kernel's limit on processes between two checks of the watchdog.
// It counts the processes before it reads c.limitHit. If the watchdog has killed some by then, it has also recorded the limit.
func (c *commands) ranOutOfProcesses(failed label.Label) bool {
	usage := c.measure()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.limitHit[failed] == sandbox.ProcessLimit || usage.tasks > c.plan.Processes && usage.largest(byTasks) == failed
}

// end kills every command, and lets no other start.
func (c *commands) end() {
	c.ending.Do(func() {
		c.starting.Lock() // never unlocked
		label.Kill(c.isCommand)
		if c.plan.Watched != nil {
			_, _ = c.supervisor.Flush() // whoever reads the journal looks at the files that it leaves open
		}
	})
}

// isCommand reports whether a label is a command's. This process and the nested namespace's first process have the sandbox's own
// label, so they do not count.
func (c *commands) isCommand(commandLabel label.Label) bool {
	return c.plan.Label.Shares(commandLabel) && commandLabel != c.plan.Label
}

func (c *commands) signal(target *command, signal syscall.Signal) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.running[target.pid] != target {
		return nil
	}
	if err := syscall.Kill(-target.pid, signal); !errors.Is(err, syscall.ESRCH) {
		return err
	}
	return nil
}
