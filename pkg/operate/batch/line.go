package batch

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/agent/spawner"
	"github.com/spore/spore/pkg/base/accept"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/batch/input"
	"github.com/spore/spore/pkg/operate/spawn"
	"github.com/spore/spore/pkg/protocol/cell"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record/attach"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/runner"
	"github.com/spore/spore/pkg/spore"
)

// linger is how long the server of an xargs command line waits for the next spawn.
const linger = time.Second

// ShellLine is a batch whose items are the spore-spawn commands of one shell command line. Each command connects to a
// socket, and waits for its result.
type ShellLine struct {
	// Socket is the path that the listener is bound to. It also identifies the command line.
	Socket string
	// While, if set, is the id of the process that starts the spawns. More spawns are expected while it lives.
	While int
	// Load gives the task, or the reason why every spawn is refused.
	Load func() (*spore.Host, *spawn.Task, workspace.Budget, error)
}

type lineServer struct {
	ShellLine
	listener *os.File
	task     *spawn.Task
	refusal  error
	// open opens the batch on first use, so that no record is made if every answer already exists.
	open func() (*Batch, error)

	mu    sync.Mutex
	batch *Batch
	tally spawner.Tally
	notes []string
	// joined counts the spawns that have yet to get their result.
	joined int
	idle   *time.Timer
	closed bool
	failed error
}

// Serve returns once no spawn is left, and none is to be expected. The listener must be non-blocking.
func (l ShellLine) Serve(ctx context.Context, listener *os.File) error {
	s := &lineServer{ShellLine: l, listener: listener}
	host, task, budget, err := l.Load()
	if s.task, s.refusal = task, err; err == nil && task.UnusedAlias != nil {
		s.note(event.Refusal{What: "the default model is used", Why: task.UnusedAlias.Error()})
	}
	s.open = sync.OnceValues(func() (*Batch, error) {
		b, err := Open(ctx, host, task, Options{
			Name: Name(task.Def.Name, filepath.Base(l.Socket)), Text: task.Def.Name + " over the spawns of a shell line",
			Continues: true, Budget: budget, Omitted: s.note,
		})
		if err == nil {
			context.AfterFunc(b.Context(), s.expectNoMore)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.batch = b
		return b, err
	})
	s.idle = time.AfterFunc(time.Minute, s.closeIfIdle)
	if l.While != 0 {
		go s.watchOwner(l.While)
	}
	var spawns sync.WaitGroup
	for {
		file, err := accept.Next(s.listener, unix.SOCK_NONBLOCK)
		if err != nil {
			break
		}
		if s.join() {
			spawns.Go(func() { s.serve(file) })
		} else {
			_ = file.Close()
		}
	}
	spawns.Wait()
	s.closeIfIdle()
	return s.failed
}

func (s *lineServer) watchOwner(pid int) {
	if fd, err := unix.PidfdOpen(pid, 0); err == nil {
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			_, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, -1)
		}
	}
	s.expectNoMore()
}

func (s *lineServer) expectNoMore() {
	s.mu.Lock()
	s.While = 0
	begun := s.tally.Total > 0
	s.mu.Unlock()
	if begun {
		s.closeIfIdle()
	}
}

func (s *lineServer) note(refusal event.Refusal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.notes = append(s.notes, refusal.What+": "+refusal.Why)
}

func (s *lineServer) join() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.joined++
		s.tally.Total++
	}
	return !s.closed
}

// leave is called as a spawn ends. It closes the turn before the last spawn gets its result, so that a script's next command
// finds no turn running.
func (s *lineServer) leave() {
	s.mu.Lock()
	s.joined--
	lingers := s.While != 0
	s.mu.Unlock()
	if lingers {
		s.idle.Reset(linger)
	} else {
		s.closeIfIdle()
	}
}

func (s *lineServer) closeIfIdle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.joined > 0 || s.closed {
		return
	}
	s.closed = true
	_ = os.Remove(s.Socket) // do this first, or it could remove the socket of the next server
	defer s.listener.Close()
	if s.batch != nil {
		s.tally.Total -= s.tally.Left() // leave out the spawns that were refused before they became items
		s.failed = s.batch.Close(s.tally)
	}
}

func (s *lineServer) serve(socket *os.File) {
	var ran sync.Once
	conn := rpc.Serve(socket, rpc.Table{
		cell.LineJoin: rpc.Notice(func(context.Context, rpc.None) {}),
		cell.LineRun: rpc.Func(func(ctx context.Context, item cell.LineItem) (reply cell.LineResult, err error) {
			ran.Do(func() {
				defer s.leave()
				result, refusal := s.run(ctx, item)
				if err = refusal; err == nil {
					s.mu.Lock()
					defer s.mu.Unlock()
					reply, s.notes = cell.LineResult{Result: *result, Notes: s.notes}, nil
					s.tally.Count(result)
				}
			})
			return reply, err
		}),
	})
	<-conn.Done()
	ran.Do(s.leave) // this also waits for an item that is being stopped
}

func (s *lineServer) run(ctx context.Context, asked cell.LineItem) (_ *cell.Result, err error) {
	if s.refusal != nil {
		return nil, s.refusal
	}
	item := input.Item{ID: strings.ToValidUTF8(asked.ID, "?"), Numbered: true} // keeps the path out of the key, so that a moved answer still counts
	if asked.PromptName != "" {
		if item.Text, err = runner.DecodePrompt(asked.PromptName, asked.Prompt); err != nil {
			return nil, err
		}
	}
	for _, file := range asked.Files {
		item.Files = append(item.Files, attach.File{Name: string(file.Name), Path: file.Path})
	}
	key, err := Key(s.task, item)
	if err != nil {
		return nil, err
	} else if key == asked.Stamp {
		return &cell.Result{Report: cell.Report{Precursor: s.task.Def.Name, StopReason: cell.Skipped}}, nil
	}
	b, err := s.open()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(b.Context(), cancel)()
	result := b.Run(ctx, item, key)
	if result.Key = key; result.Output == "" && b.Context().Err() != nil { // xargs must not go on to start another batch
		result.Fail(cell.Cancelled, fault.New(fault.WrappingUp, "%v", b.turn.Closed()))
	}
	return result, nil
}
