package proxy

import (
	"context"
	"errors"
	"net"
	"os"

	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/netrule"
	"github.com/spore/spore/pkg/protocol/rpc"
)

// inbound connects a client on the host to a server in the sandbox. It returns when the connection ends.
func (s *service) inbound(ctx context.Context, port uint16) (rpc.None, error) {
	sockets := rpc.TakeFiles(ctx)
	defer rpc.CloseFiles(sockets)
	p := s.proxy.Load()
	if p == nil || !p.enter() {
		return rpc.None{}, nil // the run is over
	}
	defer p.work.Done()
	e := p.begin(0, protocol.ViaPort, netrule.Target{Host: "localhost", Port: port})
	e.Rule = "ports"
	e.end(p.join(sockets, e))
	return rpc.None{}, nil
}

func (p *Proxy) join(sockets []*os.File, e *entry) error {
	if len(sockets) != 2 {
		return errors.New("nothing in the sandbox answers on 127.0.0.1 or ::1")
	}
	var ends [2]net.Conn
	for i, socket := range sockets {
		end, err := net.FileConn(socket)
		if err != nil {
			return err
		}
		defer func() { _ = end.Close() }()
		ends[i] = end
	}
	if err := e.beforeSend(); err != nil {
		return err
	}
	p.splice(ends[1], nil, ends[0], e)
	return nil
}
