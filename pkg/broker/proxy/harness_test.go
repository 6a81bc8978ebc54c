package proxy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/netrule"
)

const (
	canary      = "canary/4f9+Zq7-secret"
	placeholder = "spore_placeholder_1"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// rig is a proxy, its supervisor and a client. Its resolver fails every query, so only literal addresses connect.
type rig struct {
	*Proxy
	address string
	client  *http.Client

	mu      sync.Mutex
	records []protocol.Connection
	asked   []string
	lookups int
}

func (*rig) Caller(_ context.Context, token string) (protocol.CallNo, error) {
	if token != "good" && token != "" {
		return 0, errors.New("unknown token")
	}
	return 7, nil
}

func (r *rig) Ask(_ context.Context, c protocol.Connection) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.asked = append(r.asked, c.Host)
	return c.Host == "yes.test"
}

func (r *rig) AskChange(ctx context.Context, c protocol.Connection) bool { return r.Ask(ctx, c) }

func (r *rig) Record(c protocol.Connection) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !c.Open {
		r.records = append(r.records, c)
	}
}

// finish returns the whole record.
func (r *rig) finish() []protocol.Connection {
	r.Close()
	return r.records
}

// newRig trusts the certificate of httptest's servers, inside and outside.
func newRig(t *testing.T, rules []string, adjust func(*protocol.NetworkSpec, *Outside)) *rig {
	t.Helper()
	sample := httptest.NewTLSServer(nil)
	sample.Close()
	r, roots, authority := &rig{}, x509.NewCertPool(), &Authority{}
	roots.AddCert(sample.Certificate())
	outside := Outside{Roots: roots.Clone(), Resolver: &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.lookups++
		return nil, errors.New("no resolver")
	}}}
	roots.AppendCertsFromPEM([]byte(must(authority.PEM())))
	spec := protocol.NetworkSpec{Policy: netrule.NewPolicy(must(netrule.ParseList(rules)))}
	if adjust != nil {
		adjust(&spec, &outside)
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	r.Proxy, r.address = New(spec, r, authority, outside), listener.Addr().String()
	r.Serve(listener)
	t.Cleanup(r.Close)
	r.client = &http.Client{Transport: &http.Transport{
		Proxy:           http.ProxyURL(&url.URL{Scheme: "http", User: url.UserPassword("spore", "good"), Host: r.address}),
		TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true,
	}}
	return r
}

// withSecret binds the canary to a server for TLS, or with plain for any request.
func withSecret(server *httptest.Server, plain bool) func(*protocol.NetworkSpec, *Outside) {
	return func(spec *protocol.NetworkSpec, _ *Outside) {
		secret := protocol.Secret{Name: "canary", Placeholder: placeholder, Value: canary, TLS: []netrule.Pattern{must(netrule.ParsePattern(hostOf(server)))}}
		if plain {
			secret.Plain = secret.TLS
		}
		spec.Secrets = append(spec.Secrets, secret)
	}
}

func hostOf(server *httptest.Server) string { return server.Listener.Addr().String() }

func serve(t *testing.T, secure bool, handler http.HandlerFunc) *httptest.Server {
	t.Helper()
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2, server.Config.ErrorLog = true, silent()
	if secure {
		server.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
		server.StartTLS()
	} else {
		server.Start()
	}
	t.Cleanup(server.Close)
	return server
}

// result is a reply that has been read, or the text of the client's error.
type result struct {
	*http.Response
	text string
}

// do takes the header as alternating names and values.
func (r *rig) do(method, address string, header ...string) result {
	request := must(http.NewRequest(method, address, nil))
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	request.Host = request.Header.Get("Host")
	reply, err := r.client.Do(request)
	if err != nil {
		return result{&http.Response{}, err.Error()}
	}
	defer reply.Body.Close()
	return result{reply, string(must(io.ReadAll(reply.Body)))}
}

func (r result) expect(t *testing.T, status int, text string) {
	t.Helper()
	if r.StatusCode != status || !strings.Contains(r.text, text) {
		t.Errorf("got %d %q, want %d with %q", r.StatusCode, r.text, status, text)
	}
}

func hello(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") }
