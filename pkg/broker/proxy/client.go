package proxy

import (
	"context"
	"crypto/tls"
	"net"

	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/netrule"
)

// client is a connection from the sandbox, and what is known of it.
type client struct {
	net.Conn
	release func()
	unread  []byte // bytes that were read ahead; the next Read returns them first

	tokenless   bool
	credentials string // the last ones that were accepted
	call        protocol.CallNo

	// These are set once the connection is a tunnel whose requests the proxy reads.
	via    protocol.Via
	target netrule.Target
	secure bool
}

func (c *client) Read(buffer []byte) (int, error) {
	if len(c.unread) == 0 {
		return c.Conn.Read(buffer)
	}
	n := copy(buffer, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *client) Close() error {
	defer c.release()
	return c.Conn.Close()
}

type clientKey struct{}

func withClient(ctx context.Context, conn net.Conn) context.Context {
	if opened, ok := conn.(*tls.Conn); ok {
		conn = opened.NetConn()
	}
	return context.WithValue(ctx, clientKey{}, conn)
}

func clientOf(ctx context.Context) *client {
	c, _ := ctx.Value(clientKey{}).(*client)
	return c
}

// handoff is a net.Listener for connections that are already accepted.
type handoff struct {
	conns chan net.Conn
	done  <-chan struct{}
}

func (h *handoff) give(conn net.Conn) {
	select {
	case h.conns <- conn:
	case <-h.done:
		_ = conn.Close()
	}
}

func (h *handoff) Accept() (net.Conn, error) {
	select {
	case conn := <-h.conns:
		return conn, nil
	case <-h.done:
		return nil, net.ErrClosed
	}
}

func (*handoff) Close() error   { return nil }
func (*handoff) Addr() net.Addr { return &net.TCPAddr{} }
