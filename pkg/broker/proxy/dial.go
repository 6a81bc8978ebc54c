package proxy

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"syscall"
	"time"

	"github.com/spore/spore/pkg/protocol/netrule"
)

// Outside is how this machine reaches the world. The zero value uses its own resolver and CA certificates, and no proxy.
type Outside struct {
	Resolver *net.Resolver
	Roots    *x509.CertPool
	// Proxy selects this machine's own proxy, as in http.Transport.
	Proxy func(*http.Request) (*url.URL, error)
}

func (o Outside) dialer() *net.Dialer {
	return &net.Dialer{Timeout: setupTimeout, Resolver: o.Resolver}
}

func (o Outside) transport() *http.Transport {
	return &http.Transport{
		Proxy:                  o.Proxy,
		DialContext:            o.dialer().DialContext,
		TLSClientConfig:        &tls.Config{RootCAs: o.Roots},
		TLSHandshakeTimeout:    setupTimeout,
		ForceAttemptHTTP2:      true,
		DisableCompression:     true,
		ExpectContinueTimeout:  time.Second,
		IdleConnTimeout:        idleTimeout,
		MaxIdleConns:           64,
		MaxIdleConnsPerHost:    16,
		MaxResponseHeaderBytes: maxHeaderBytes,
	}
}

// checkAddress refuses an address that is not public, unless a rule names the target.
func (p *Proxy) checkAddress(target netrule.Target, addr netip.Addr) error {
	if p.spec.Policy.Names(target) {
		return nil
	}
	addr = addr.Unmap()
	if !netrule.Public(addr) {
		return notPublic(target, addr.String())
	}
	own, err := ownAddress(addr)
	if err != nil {
		return fmt.Errorf("find the route to %s: %w", addr, err)
	}
	if own {
		return notPublic(target, addr.String())
	}
	return nil
}

// relay returns this machine's own proxy, if the target is reached through it. That proxy does the dialling, so relay checks
// whatever addresses the name resolves to here. Behind such a proxy, public names often do not resolve at all.
func (p *Proxy) relay(ctx context.Context, scheme string, target netrule.Target) (*url.URL, error) {
	if p.outside.Proxy == nil {
		return nil, nil
	}
	relay, err := p.outside.Proxy(&http.Request{URL: &url.URL{Scheme: scheme, Host: target.String()}})
	if err != nil {
		return nil, fmt.Errorf("this machine's %s_proxy is not a URL", scheme) // err would quote its password
	}
	if relay == nil {
		return nil, nil
	}
	addrs, _ := p.outside.Resolver.LookupNetIP(ctx, "ip", target.Host)
	for _, addr := range addrs {
		if err := p.checkAddress(target, addr); err != nil || !netrule.Public(addr) {
			return nil, err // a private host that a rule names is dialled directly
		}
	}
	return relay, nil
}

// dial connects to a target that the rules allow. Each address is checked as its socket is made, so changing a DNS answer cannot
// get around the check.
func (p *Proxy) dial(ctx context.Context, target netrule.Target) (net.Conn, error) {
	if ctx.Value(unrelayedKey{}) == nil {
		relay, err := p.relay(ctx, "https", target)
		if err != nil {
			return nil, err
		}
		if relay != nil {
			return p.outside.connect(ctx, relay, target)
		}
	}
	dialer := p.outside.dialer()
	dialer.Control = func(_, address string, _ syscall.RawConn) error {
		dialled, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return p.checkAddress(target, dialled.Addr())
	}
	return dialer.DialContext(ctx, "tcp", target.String())
}

// unrelayedKey marks the context of a plain request, to which HTTPS_PROXY does not apply.
type unrelayedKey struct{}

// connect makes a tunnel through the machine's own proxy.
func (o Outside) connect(ctx context.Context, relay *url.URL, target netrule.Target) (net.Conn, error) {
	dial, port := o.dialer().DialContext, uint16(80)
	switch relay.Scheme {
	case "http":
	case "https":
		dial, port = (&tls.Dialer{NetDialer: o.dialer(), Config: &tls.Config{RootCAs: o.Roots}}).DialContext, 443
	default:
		return nil, fmt.Errorf("this machine's HTTPS_PROXY is %s://, but only http:// and https:// are supported", relay.Scheme)
	}
	address, err := netrule.ParseTarget(relay.Host, port)
	if err != nil {
		return nil, fmt.Errorf("this machine's proxy: %w", err)
	}
	conn, err := dial(ctx, "tcp", address.String())
	if err != nil {
		return nil, fmt.Errorf("this machine's proxy: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := requestTunnel(conn, relay.User, target); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("this machine's proxy: %w", err)
	}
	return conn, nil
}

func requestTunnel(conn net.Conn, user *url.Userinfo, target netrule.Target) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target.String()}, Host: target.String(), Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	reply, err := http.ReadResponse(bufio.NewReader(byteAtATime{conn}), request) //nolint:bodyclose // the body is the tunnel
	if err == nil && reply.StatusCode/100 != 2 {
		err = fmt.Errorf("it answered %s", reply.Status)
	}
	return err
}

// byteAtATime leaves in the socket whatever follows a header, such as the greeting of an SSH server.
type byteAtATime struct{ net.Conn }

func (b byteAtATime) Read(buffer []byte) (int, error) { return b.Conn.Read(buffer[:1]) }
