package proxy

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/netrule"
)

const (
	tlsHandshakeRecord = 0x16
	// serverSpeaksFirst is how long the proxy waits for a client's first bytes, on a port that may not be for HTTP. After that it
	// assumes a protocol in which the server speaks first, and passes the connection through.
	serverSpeaksFirst = time.Second
)

// connect answers a CONNECT request.
func (p *Proxy) connect(w http.ResponseWriter, c *client, e *entry) {
	rule, upstream, err := p.prepare(e)
	if err != nil {
		e.fail(w, err)
		return
	}
	_, buffered, err := http.NewResponseController(w).Hijack()
	if err == nil {
		ahead, _ := buffered.Peek(buffered.Reader.Buffered())
		c.unread = bytes.Clone(ahead)
		_, err = io.WriteString(c, "HTTP/1.1 200 Connection established\r\n\r\n")
	}
	if err != nil {
		_ = c.Close() // carry then fails at once, and cleans up
	}
	p.carry(c, upstream, rule, e)
}

// forward does what connect does, for a client that uses a forwarded port and knows of no proxy.
func (p *Proxy) forward(c *client, target netrule.Target) {
	if !p.enter() {
		_ = c.Close()
		return
	}
	defer p.work.Done()
	var err error
	if c.call, err = p.supervisor.Caller(p.ctx, ""); err != nil {
		_ = c.Close() // the run is over
		return
	}
	e := p.begin(c.call, protocol.ViaForward, target)
	rule, upstream, err := p.prepare(e)
	if err != nil {
		e.end(err)
		_ = c.Close()
		return
	}
	p.carry(c, upstream, rule, e)
}

// prepare checks a tunnel against the rules. It also dials the target, unless the proxy may have to read the tunnel's requests.
func (p *Proxy) prepare(e *entry) (netrule.Rule, net.Conn, error) {
	rule, err := p.admit(e)
	if err != nil || rule.Methods != nil || p.guarded(e.Target) || p.captures(e.Target) || p.spec.Changes != "" || p.passwords(e.Target) != nil {
		return rule, nil, err
	}
	upstream, err := p.reach(e)
	return rule, upstream, err
}

// reach dials the target of a tunnel whose requests the proxy does not read.
func (p *Proxy) reach(e *entry) (net.Conn, error) {
	if err := p.admitChange(e, ""); err != nil {
		return nil, err
	}
	if err := e.beforeSend(); err != nil {
		return nil, err
	}
	upstream, err := p.dial(p.ctx, e.Target)
	if err == nil {
		e.dialled(upstream)
	}
	return upstream, err
}

// carry copies between the client and upstream. If upstream is nil, the client's first bytes decide how the tunnel is handled.
func (p *Proxy) carry(c *client, upstream net.Conn, rule netrule.Rule, e *entry) {
	var err error
	if upstream == nil {
		var opened net.Conn
		if opened, err = p.open(c, rule, e); opened != nil {
			p.clients.give(opened) // each request is then a record of its own
			return
		}
		switch {
		case err != nil:
		case beginsPostgres(c.unread) && p.passwords(e.Target) != nil:
			err = p.carryPostgres(c, e)
		default:
			upstream, err = p.reach(e)
		}
	}
	if err == nil && upstream != nil {
		p.splice(c.Conn, c.unread, upstream, e)
	}
	e.end(err)
	_ = c.Close()
}

// open returns a connection from which the tunnel's requests can be read. It returns nil if the tunnel may pass through unread.
func (p *Proxy) open(c *client, rule netrule.Rule, e *entry) (net.Conn, error) {
	patience := setupTimeout
	if rule.Methods == nil && e.Port != 443 && e.Port != 80 && !p.isDatabase(e.Target) {
		patience = serverSpeaksFirst
	}
	defer func() { _ = c.SetDeadline(time.Time{}) }()
	_ = c.SetDeadline(time.Now().Add(patience))
	first := make([]byte, 32)
	n, err := c.Read(first)
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, errors.New("the client sent nothing")
	}
	c.unread = append(first[:n], c.unread...)
	c.via, c.target, c.secure = e.Via, e.Target, n > 0 && first[0] == tlsHandshakeRecord
	method, _, _ := bytes.Cut(first[:n], []byte(" "))
	switch {
	case c.secure:
		_ = c.SetDeadline(time.Now().Add(setupTimeout))
		return p.handshake(c, "h2", "http/1.1")
	case netrule.IsMethod(string(method)):
		return c, nil
	case rule.Methods != nil:
		return nil, &refusal{why: fmt.Sprintf("the rule `%s` allows only HTTP", rule), allow: e.String()}
	}
	return nil, nil
}

func (p *Proxy) handshake(c *client, protocols ...string) (net.Conn, error) {
	opened := tls.Server(c, &tls.Config{
		NextProtos:             protocols,
		SessionTicketsDisabled: true,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			return p.authority.certify(c.target.Host)
		},
	})
	if err := opened.HandshakeContext(p.ctx); err != nil {
		return nil, fmt.Errorf("TLS with the client, which must trust the first certificate in $SSL_CERT_FILE: %w", err)
	}
	return opened, nil
}

// splice copies both ways, in the kernel, until both have ended. It passes a half-close on.
func (p *Proxy) splice(inside net.Conn, unread []byte, upstream net.Conn, e *entry) {
	abort := func() { _, _ = upstream.Close(), inside.Close() }
	defer abort()
	defer context.AfterFunc(p.ctx, abort)()
	pump := func(to net.Conn, from io.Reader) int64 {
		n, err := io.Copy(to, from)
		if half, ok := to.(interface{ CloseWrite() error }); err != nil || !ok || half.CloseWrite() != nil {
			abort()
		}
		return n
	}
	sent := make(chan int64)
	go func() {
		ahead, _ := upstream.Write(unread) // a failure shows again in pump
		sent <- int64(ahead) + pump(upstream, inside)
	}()
	e.received.Store(pump(inside, upstream))
	e.sent.Store(<-sent)
}

func (e *entry) dialled(conn net.Conn) {
	if remote, ok := conn.RemoteAddr().(*net.TCPAddr); ok {
		e.Address = remote.IP.String()
	}
	e.Private = e.proxy.spec.Policy.Names(e.Target)
}
