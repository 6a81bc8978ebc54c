package inspection

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/sibling"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/rpc"
)

// UnsafeFlag lets a helper run on a kernel with no Landlock. It still uses Landlock where there is one.
const UnsafeFlag = "--unsafe"

// Helper runs at most one helper process at a time. The process starts with the first request, and again if it has died. A Helper
// is safe for concurrent use. A request that is cancelled or too slow kills the process, so the other requests in progress fail
// too.
type Helper struct {
	job       Job
	unsafe    bool
	callbacks rpc.Table

	mu      sync.Mutex
	process *process
}

// NewHelper returns a Helper, and starts no process yet. callbacks are the only methods that the helper may call in return.
func NewHelper(job Job, unsafe bool, callbacks rpc.Table) *Helper {
	return &Helper{job: job, unsafe: unsafe, callbacks: callbacks}
}

// Close kills the process, if there is one. A later request starts another.
func (h *Helper) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.process != nil {
		h.process.kill()
		h.process = nil
	}
}

// Running reports whether there is a live process.
func (h *Helper) Running() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.process.alive()
}

func (h *Helper) running() (_ *process, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.process.alive() {
		h.process, err = h.start()
	}
	return h.process, err
}

func (h *Helper) answer(ctx context.Context, r request) (result []byte, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	p, err := h.running()
	if err != nil {
		return nil, err
	}
	limited := ctx
	if r.time > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, r.time)
		defer cancel()
	}
	spare := context.AfterFunc(limited, p.kill) // the kill also ends a write that the process is not reading
	err = p.conn.Call(limited, r.method, r.params, &result, r.files...)
	if spare(); limited.Err() != nil {
		p.kill() // before the next request can find it
		return nil, cmp.Or[error](ctx.Err(), tooSlow(r.doing, r.time))
	}
	if fault.Is(err, fault.PeerGone) {
		return nil, p.causeOfDeath(h.job, r.doing)
	}
	return result, err
}

func tooSlow(doing string, limit time.Duration) *fault.Error {
	return fault.New(fault.InspectionTooSlow, "%s was stopped after %s", doing, units.FormatDuration(limit))
}

type process struct {
	command *exec.Cmd
	conn    *rpc.Conn
	// exited is closed once stderr and the command's state are complete.
	exited chan struct{}
	stderr firstBytes
}

// start starts the process. The process exits when its socket closes, so it cannot outlive the caller.
func (h *Helper) start() (*process, error) {
	program, err := sibling.Path(h.job.Program)
	if err != nil {
		return nil, err
	}
	ours, theirs, err := rpc.Pair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	p := &process{command: exec.Command(program, h.job.Name), exited: make(chan struct{})}
	if p.command.Args[0] = h.job.Program; h.unsafe {
		p.command.Args = append(p.command.Args, UnsafeFlag)
	}
	p.command.Env = []string{"GOTRACEBACK=none"}
	for _, name := range []string{"TZ", "HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"} { // the last three lead to the user's git settings
		if value, set := os.LookupEnv(name); set {
			p.command.Env = append(p.command.Env, name+"="+value)
		}
	}
	p.command.Stderr, p.command.ExtraFiles = &p.stderr, []*os.File{theirs}
	if err := p.command.Start(); err != nil {
		_ = ours.Close()
		return nil, err
	}
	p.conn = rpc.Serve(ours, h.callbacks)
	go func() {
		_ = p.command.Wait()
		close(p.exited)
	}()
	return p, nil
}

func (p *process) alive() bool {
	if p == nil {
		return false
	}
	select {
	case <-p.conn.Done():
		return false
	default:
		return true
	}
}

// exitTimeout bounds the wait for a killed process, which may be stuck on a dead disk.
const exitTimeout = time.Second

// kill returns once the process has let go of its locks.
func (p *process) kill() {
	_ = p.command.Process.Kill()
	select {
	case <-p.exited:
	case <-time.After(exitTimeout):
	}
	p.conn.Close()
}

func (p *process) causeOfDeath(job Job, doing string) error {
	p.kill()
	select {
	case <-p.exited:
	default:
		return fault.New(fault.InspectorDied, "%s stopped answering while %s", job.Program, doing)
	}
	state, stderrText := p.command.ProcessState, p.stderr.kept
	switch {
	case ranOutOfMemory(stderrText):
		return fault.New(fault.TooLarge, "%s needs more than %s of memory", doing, units.FormatSize(job.Memory))
	case state.Sys().(syscall.WaitStatus).ExitStatus() == OutOfTime:
		return tooSlow(doing, state.UserTime()+state.SystemTime())
	}
	return fault.New(fault.InspectorDied, "%s died while %s: %s", job.Program, doing, plain.Line(state.String()+" "+string(stderrText), 300))
}

// ranOutOfMemory reports whether a process's stderr shows that it ran out of memory. Go's garbage collector does not check all of
// its own allocations, and dies of a bare SIGSEGV when one is refused. A bug in Go code would print "panic" first.
func ranOutOfMemory(stderrText []byte) bool {
	return bytes.Contains(stderrText, []byte("memory")) || bytes.Contains(stderrText, []byte("stack overflow")) ||
		bytes.HasPrefix(stderrText, []byte("SIGSEGV"))
}

// OutOfTime is the exit status of a helper that has used up a limit on its CPU time.
const OutOfTime = 3

// firstBytes keeps the start of what is written to it.
type firstBytes struct{ kept []byte }

func (f *firstBytes) Write(data []byte) (int, error) {
	const most = 4 << 10
	f.kept = append(f.kept, data[:min(len(data), most-len(f.kept))]...)
	return len(data), nil
}
