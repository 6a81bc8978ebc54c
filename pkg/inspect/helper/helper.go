// Package helper is the process that answers the requests of pkg/protocol/inspection.
//
// When it starts, it limits its memory and gives up sockets. Each method says which files it needs. The first request
// permanently confines the process to those files, before the method runs.
package helper

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/rights"
	"github.com/spore/spore/pkg/base/version"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/inspection"
	"github.com/spore/spore/pkg/protocol/rpc"
)

const controlDescriptor = 3

// Program is a helper binary.
type Program struct {
	Summary string
	Jobs    []inspection.Job
	// Methods returns every method of every job.
	Methods func(inspection.Starter) []Entry
}

// Entry is one method of a Program.
type Entry struct {
	name string
	bind func(*confinement) rpc.Method
}

// Needs returns the files that a request needs. It runs before confinement, so it must not read the content of anything that an
// agent can write. It may open files that its method will use.
type Needs[P any] func(P) (rights.Kept, error)

// Method makes an Entry. If needs is nil, the method has only the rights that an earlier request kept.
func Method[P, R any](method inspection.Method[P, R], needs Needs[P], handle func(context.Context, P) (R, error)) Entry {
	return Entry{method.Name, func(c *confinement) rpc.Method {
		return method.Handler(func(ctx context.Context, params P) (none R, _ error) {
			c.once.Do(func() {
				var kept rights.Kept
				if needs != nil {
					kept, c.failure = needs(params)
				}
				if err := rights.Keep(kept); err != nil && (!c.unsafe || !fault.Is(err, fault.NoLandlock)) {
					c.failure = err
				}
			})
			if c.failure != nil {
				return none, c.failure
			}
			return handle(ctx, params)
		})
	}}
}

type confinement struct {
	unsafe  bool
	once    sync.Once
	failure error
}

// Main serves the job that the arguments name, until the process that started it disconnects. It returns the exit status.
func (p Program) Main(args []string) int {
	err := p.run(args)
	if err == nil {
		return 0
	}
	fmt.Fprintf(os.Stderr, "%s: %v\n", p.Jobs[0].Program, err)
	if fault.Is(err, fault.Usage) {
		return 2
	}
	return 1
}

func (p Program) run(args []string) error {
	usage := "usage: " + p.Jobs[0].Program + " JOB [" + inspection.UnsafeFlag + "]"
	at := slices.IndexFunc(p.Jobs, func(job inspection.Job) bool { return len(args) > 0 && job.Name == args[0] })
	confined := &confinement{unsafe: len(args) == 2 && args[1] == inspection.UnsafeFlag}
	switch {
	case slices.Contains(args, "--help"), slices.Contains(args, "-h"):
		_, err := fmt.Printf("%s\n\n%s\nspore starts it; see %s(1).\n", usage, p.Summary, p.Jobs[0].Program)
		return err
	case slices.Contains(args, "--version"):
		_, err := fmt.Println(version.String())
		return err
	case at < 0 || len(args) > 1 && !confined.unsafe:
		return fault.New(fault.Usage, "%s", usage)
	}
	control, err := rpc.Inherited(controlDescriptor)
	if err != nil {
		return err
	}
	job := p.Jobs[at]
	if err := capMemory(job.Memory); err != nil {
		return err
	}
	if err := denySockets(); err != nil && !confined.unsafe {
		return err
	}
	<-rpc.Accept(control, func(conn *rpc.Conn) rpc.Table {
		table := rpc.Table{}
		for _, entry := range p.Methods(inspection.Starter{Conn: conn}) {
			if strings.HasPrefix(entry.name, job.Name+".") {
				table[entry.name] = entry.bind(confined)
			}
		}
		return table
	}).Done()
	return nil
}

func capMemory(bytes int64) error {
	debug.SetMemoryLimit(bytes / 2)
	if err := Limit(unix.RLIMIT_DATA, uint64(bytes), uint64(bytes)); err != nil {
		return err
	}
	return Limit(unix.RLIMIT_CORE, 0, 0)
}

// Limit lowers a resource limit. It never raises one.
func Limit(resource int, soft, hard uint64) error {
	var limit unix.Rlimit
	_ = unix.Getrlimit(resource, &limit)
	return os.NewSyscallError("setrlimit", unix.Setrlimit(resource, &unix.Rlimit{Cur: min(soft, limit.Max), Max: min(hard, limit.Max)}))
}
