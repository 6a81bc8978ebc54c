// Package proxy is a sandbox's one way out: an HTTP and CONNECT proxy, and port forwards, under a netrule.Policy.
//
//	p := proxy.New(spec, supervisor, authority, proxy.Outside{})
//	p.Serve(listener)
//	defer p.Close()
//
// Bytes pass through untouched unless a method rule, a secret, a capture or the turn's mode needs requests to be seen.
// Every connection and request is reported, and none is allowed that could not be.
package proxy

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spore/spore/pkg/base/scrub"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/netrule"
)

const (
	maxConnections = 512 // open at once, and the same number of requests; any more wait
	maxStreams     = 64  // within one HTTP/2 connection
	maxRecords     = 100_000
	maxHeaderBytes = 128 << 10
	setupTimeout   = 30 * time.Second
	idleTimeout    = 90 * time.Second
)

// Supervisor is what the proxy asks for permission and reports to. In a turn, that is the runner. Package protocol describes the
// methods.
type Supervisor interface {
	Caller(ctx context.Context, token string) (protocol.CallNo, error)
	Ask(ctx context.Context, refused protocol.Connection) bool
	AskChange(ctx context.Context, request protocol.Connection) bool
	Record(protocol.Connection)
}

// Proxy serves one run.
type Proxy struct {
	spec       protocol.NetworkSpec
	supervisor Supervisor
	outside    Outside
	authority  *Authority

	ctx        context.Context
	cancel     context.CancelFunc
	clientRoom chan struct{}
	streams    chan struct{}
	start      sync.Once
	clients    *handoff // feeds the HTTP server
	direct     *http.Transport
	relayed    *http.Transport // plain requests, through the host's own proxy
	keys       scrub.Needles
	logins     logins
	records    atomic.Int64
	asked      sync.Map     // maps a netrule.Target or a change to the func() bool that gives the user's answer
	captured   atomic.Int64 // bytes

	repositories sync.Map // has each repository as a key

	mu   sync.Mutex // orders work.Add before Close
	work sync.WaitGroup
}

// New returns a proxy. It sets up nothing until the first connection.
func New(spec protocol.NetworkSpec, supervisor Supervisor, authority *Authority, outside Outside) *Proxy {
	p := &Proxy{spec: spec, supervisor: supervisor, authority: authority, outside: outside}
	p.clientRoom, p.streams = make(chan struct{}, maxConnections), make(chan struct{}, maxConnections)
	p.ctx, p.cancel = context.WithCancel(context.Background())
	return p
}

// Serve answers proxy requests on the listener until Close.
func (p *Proxy) Serve(listener net.Listener) {
	go p.accept(listener, func(c *client) { p.clients.give(c) })
}

// serveTokenless is Serve for a listener that only the sandbox can reach, so clients need no token. Its requests are attributed to
// tool calls in the same way as those of a forwarded port.
func (p *Proxy) serveTokenless(listener net.Listener) {
	go p.accept(listener, func(c *client) {
		c.tokenless = true
		p.clients.give(c)
	})
}

// Forward takes each connection on the listener to the target, until Close.
func (p *Proxy) Forward(listener net.Listener, target netrule.Target) {
	go p.accept(listener, func(c *client) { p.forward(c, target) })
}

// Close ends every connection, and returns once all are reported.
func (p *Proxy) Close() {
	p.mu.Lock()
	p.cancel()
	p.mu.Unlock()
	p.work.Wait()
}

// enter makes Close wait until the caller calls work.Done. It returns false once the proxy is closed.
func (p *Proxy) enter() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return false
	}
	p.work.Add(1)
	return true
}

func (p *Proxy) accept(listener net.Listener, serve func(*client)) {
	context.AfterFunc(p.ctx, func() { _ = listener.Close() })
	for p.ctx.Err() == nil {
		conn, err := listener.Accept()
		if err != nil {
			time.Sleep(50 * time.Millisecond) // out of descriptors, or closing
			continue
		}
		p.start.Do(p.setUp)
		p.clientRoom <- struct{}{}
		stop := context.AfterFunc(p.ctx, func() { _ = conn.Close() })
		go serve(&client{Conn: conn, release: sync.OnceFunc(func() { stop(); <-p.clientRoom })})
	}
}

func (p *Proxy) setUp() {
	for _, secret := range p.spec.Secrets {
		p.keys = append(p.keys, scrub.Spellings(secret.Value)...)
	}
	p.direct, p.relayed = p.outside.transport(), p.outside.transport()
	p.direct.Proxy = nil
	p.direct.DialContext = func(ctx context.Context, _, address string) (net.Conn, error) {
		target, err := netrule.ParseTarget(address, 0)
		if err != nil {
			return nil, err
		}
		return p.dial(ctx, target)
	}
	p.clients = &handoff{conns: make(chan net.Conn), done: p.ctx.Done()}
	server := &http.Server{
		Handler:           http.HandlerFunc(p.handle),
		BaseContext:       func(net.Listener) context.Context { return p.ctx },
		ConnContext:       withClient,
		ReadHeaderTimeout: setupTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		HTTP2:             &http.HTTP2Config{MaxConcurrentStreams: maxStreams},
		ErrorLog:          silent(),
		Protocols:         new(http.Protocols),

		DisableGeneralOptionsHandler: true,
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(true)
	go func() {
		_ = server.Serve(p.clients) // ends with the run
		p.direct.CloseIdleConnections()
		p.relayed.CloseIdleConnections()
	}()
}

// silent returns a logger that drops net/http's own messages, which can quote a reply that contains a secret. The record has the
// cause anyway.
func silent() *log.Logger { return log.New(io.Discard, "", 0) }
