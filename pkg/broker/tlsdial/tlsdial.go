// Package tlsdial makes the broker's TLS connections to providers, so that a turn's first request need not wait for one.
//
//	dialer := tlsdial.Install(transport, dir)
//	dialer.Prepare("https://api.example.com/v1") // returns at once
//
// Every certificate is checked by crypto/tls, against CA certificates that the system trusts now.
package tlsdial

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"
)

// shelfLife is how long a connection waits for its first request. Servers drop one that stays silent for long.
const shelfLife = 2 * time.Second

// Dialer connects for one transport.
type Dialer struct {
	transport *http.Transport
	roots     *roots

	mu sync.Mutex
	// early has an entry for each address that was ever prepared. The entry is nil once its connection is taken or dropped.
	early map[string]chan dialed
}

type dialed struct {
	conn net.Conn
	err  error
}

// Install has the transport connect through a new Dialer, which keeps small files in dir.
func Install(transport *http.Transport, dir string) *Dialer {
	d := &Dialer{transport: transport, roots: newRoots(dir), early: map[string]chan dialed{}}
	transport.DialTLSContext = d.connect
	return d
}

// Prepare begins to connect to the server of a URL, unless it has done so before. The request reports any failure.
func (d *Dialer) Prepare(rawURL string) {
	server, err := url.Parse(rawURL)
	if err != nil || server.Scheme != "https" {
		return
	}
	if proxy, err := d.transport.Proxy(&http.Request{URL: server}); proxy != nil || err != nil {
		loadSystemRoots() // the transport makes this connection by itself
		return
	}
	address := net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), "443"))
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, prepared := d.early[address]; prepared {
		return
	}
	outcome := make(chan dialed, 1)
	d.early[address] = outcome
	go func() {
		conn, err := d.dial(context.Background(), address)
		outcome <- dialed{conn, err}
		time.Sleep(shelfLife)
		if d.take(address) != nil && err == nil {
			_ = conn.Close()
		}
	}()
}

func (d *Dialer) take(address string) chan dialed {
	d.mu.Lock()
	defer d.mu.Unlock()
	outcome := d.early[address]
	if outcome != nil {
		d.early[address] = nil
	}
	return outcome
}

func (d *Dialer) connect(ctx context.Context, _, address string) (net.Conn, error) {
	if outcome := d.take(address); outcome != nil {
		early := <-outcome // the transport does not wait for this on behalf of a cancelled request
		return early.conn, early.err
	}
	return d.dial(ctx, address)
}

// dial first trusts only the CAs that have vouched for this address before, and then all of the system's.
func (d *Dialer) dial(ctx context.Context, address string) (net.Conn, error) {
	if known := d.roots.known(address); known != nil {
		conn, err := d.handshake(ctx, address, known)
		if err == nil {
			return conn, nil
		} else if _, rejected := errors.AsType[*tls.CertificateVerificationError](err); !rejected {
			return nil, err
		}
	}
	loadSystemRoots()
	conn, err := d.handshake(ctx, address, nil)
	if err != nil {
		return nil, err
	}
	chain := conn.ConnectionState().VerifiedChains[0]
	d.roots.remember(address, chain[len(chain)-1])
	return conn, nil
}

func (d *Dialer) handshake(ctx context.Context, address string, trusted *x509.CertPool) (*tls.Conn, error) {
	plain, err := d.transport.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, d.transport.TLSHandshakeTimeout, errors.New("the TLS handshake timed out"))
	defer cancel()
	host, _, _ := net.SplitHostPort(address)
	conn := tls.Client(plain, &tls.Config{ServerName: host, RootCAs: trusted, NextProtos: []string{"h2", "http/1.1"}})
	if err := conn.HandshakeContext(ctx); err != nil {
		_ = plain.Close()
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return conn, nil
}

// loadSystemRoots begins what crypto/x509 would otherwise begin only in the middle of a handshake.
var loadSystemRoots = sync.OnceFunc(func() {
	go func() { _, _ = x509.SystemCertPool() }()
})
