// Package broker holds a turn's keys, calls its models and keeps their cost within the limits.
//
// It answers the runner as package protocol describes: one control connection, which opens runs, and one connection for each run.
// A call that has been sent is always charged before Serve returns.
package broker

import (
	"context"
	"net/http"
	"os"
	"sync"

	"github.com/spore/spore/pkg/base/heap"
	"github.com/spore/spore/pkg/broker/cloud"
	"github.com/spore/spore/pkg/broker/tlsdial"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/rpc"
	"github.com/spore/spore/pkg/record/ledger"
)

// idleConnections lets a turn's parallel sub-agents, or a batch's items, each keep a connection between calls.
const idleConnections = 512

type broker struct {
	ctx      context.Context
	client   *http.Client
	dialer   *tlsdial.Dialer
	ledger   func() (*ledger.Ledger, error)
	refusals refusals
	outages  outages
	keys     cloud.Keys

	mu      sync.Mutex // orders the start of work against the end of ctx
	working sync.WaitGroup
}

// Serve answers on the control socket until that closes or ctx ends. The process should then exit.
func Serve(ctx context.Context, control *os.File, stateDir string, place ledger.Place, upstream ledger.Upstream) {
	ctx, stop := context.WithCancel(ctx)
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = idleConnections, idleConnections
	b := &broker{
		ctx: ctx, client: &http.Client{Transport: transport}, dialer: tlsdial.Install(transport, rootsDir(stateDir)),
		refusals: refusalsIn(stateDir), outages: outages(refusalsIn(stateDir)),
		ledger: sync.OnceValues(func() (*ledger.Ledger, error) { return ledger.Open(place, upstream) }),
	}
	conn := rpc.Serve(control, rpc.Table{
		protocol.BrokerExpect: rpc.Notice(func(_ context.Context, url string) { b.dialer.Prepare(url) }),
		protocol.BrokerOpen:   rpc.Ordered(b.open),
	})
	book, err := b.ledger() // opened while the runner gets ready; the first call reports any failure
	select {
	case <-conn.Done():
	case <-ctx.Done():
	}
	b.mu.Lock()
	stop()
	b.mu.Unlock()
	conn.Close()
	b.working.Wait()
	transport.CloseIdleConnections()
	if err == nil {
		book.Leave()
	}
}

// enter registers work that Serve must wait for, unless it has begun to stop.
func (b *broker) enter() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ctx.Err() != nil {
		return false
	}
	b.working.Add(1)
	return true
}

func (b *broker) open(ctx context.Context, spec protocol.RunSpec) (rpc.None, error) {
	files := rpc.TakeFiles(ctx)
	r, err := newRun(b, spec)
	if err == nil && len(files) != 1 {
		err = fault.New(fault.Usage, "opening a run needs one connection, not %d", len(files))
	}
	if err != nil {
		rpc.CloseFiles(files)
		return rpc.None{}, err
	}
	if spec.Batch {
		heap.AllowGarbage()
	}
	conn := rpc.Accept(files[0], r.methods)
	go func() {
		select {
		case <-conn.Done():
		case <-b.ctx.Done():
			conn.Close()
		}
		r.end()
	}()
	return rpc.None{}, nil
}
