package proxy

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync/atomic"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/rpc"
)

// Methods answers the network methods of package protocol on one run's connection. The proxy ends with that connection.
func Methods(conn *rpc.Conn) rpc.Table {
	s := &service{conn: conn}
	return rpc.Table{
		protocol.NetworkAuthority: rpc.Func(func(context.Context, rpc.None) (string, error) { return s.authority.PEM() }),
		protocol.NetworkServe:     rpc.Ordered(s.serve),
		protocol.NetworkFetch:     rpc.Func(s.fetch),
		protocol.NetworkInbound:   rpc.Func(s.inbound),
		protocol.NetworkClose: rpc.Func(func(context.Context, rpc.None) (rpc.None, error) {
			if p := s.proxy.Load(); p != nil {
				p.Close()
			}
			return rpc.None{}, nil
		}),
	}
}

// service implements Supervisor by calling the runner over a connection.
type service struct {
	conn      *rpc.Conn
	authority Authority
	proxy     atomic.Pointer[Proxy]
}

func (s *service) serve(ctx context.Context, spec protocol.NetworkSpec) (rpc.None, error) {
	sockets := rpc.TakeFiles(ctx)
	defer rpc.CloseFiles(sockets)
	p := New(spec, s, &s.authority, Outside{Proxy: http.ProxyFromEnvironment})
	own := 1
	if spec.Tokenless {
		own++
	}
	if len(sockets) != own+len(spec.Forwards) || !s.proxy.CompareAndSwap(nil, p) {
		return rpc.None{}, errors.New("a run has one proxy, with a socket for itself and for each forward")
	}
	context.AfterFunc(ctx, p.Close)
	for i, socket := range sockets {
		listener, err := net.FileListener(socket)
		switch {
		case err != nil:
			return rpc.None{}, err
		case i == 0:
			p.Serve(listener)
		case i < own:
			p.serveTokenless(listener)
		default:
			p.Forward(listener, spec.Forwards[i-own])
		}
	}
	return rpc.None{}, nil
}

func (s *service) fetch(ctx context.Context, fetch protocol.Fetch) (int, error) {
	files := rpc.TakeFiles(ctx)
	defer rpc.CloseFiles(files)
	p := s.proxy.Load()
	if p == nil || len(files) != 1 {
		return 0, fault.New(fault.Usage, "a call to a source needs a pipe for the reply")
	}
	return p.Fetch(fetch, files[0])
}

func (s *service) Caller(ctx context.Context, token string) (call protocol.CallNo, err error) {
	err = s.conn.Call(ctx, protocol.NetworkCaller, token, &call)
	return call, err
}

func (s *service) Ask(ctx context.Context, refused protocol.Connection) (allowed bool) {
	return s.conn.Call(ctx, protocol.NetworkAsk, refused, &allowed) == nil && allowed
}

func (s *service) AskChange(ctx context.Context, request protocol.Connection) (allowed bool) {
	return s.conn.Call(ctx, protocol.NetworkAskChange, request, &allowed) == nil && allowed
}

func (s *service) Record(c protocol.Connection) {
	// An error means that the runner has gone, and the proxy is closing.
	if c.Error == "" {
		_ = s.conn.Notify(protocol.NetworkRecord, c)
	} else {
		_ = s.conn.Call(context.Background(), protocol.NetworkRecord, c, nil)
	}
}
