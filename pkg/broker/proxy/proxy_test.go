package proxy

import (
	"bufio"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/netrule"
)

func TestTLSPassesThroughUnlessARuleNeedsIt(t *testing.T) {
	server := serve(t, true, hello)
	r := newRig(t, []string{hostOf(server)}, nil)
	got := r.do("POST", server.URL)
	got.expect(t, 200, "hello")
	if !got.TLS.PeerCertificates[0].Equal(server.Certificate()) {
		t.Error("TLS was opened")
	}
	if c := r.finish(); len(c) != 1 || c[0].Via != protocol.ViaConnect || c[0].Call != 7 || c[0].Method != "" || c[0].Sent == 0 || c[0].Received == 0 {
		t.Errorf("recorded %+v", c)
	}
}

func TestMethodRules(t *testing.T) {
	for _, secure := range []bool{false, true} {
		server := serve(t, secure, func(w http.ResponseWriter, r *http.Request) {
			_, _ = fmt.Fprint(w, r.RequestURI, r.Header["Upgrade"], r.Header["Proxy-Authorization"])
		})
		r := newRig(t, []string{hostOf(server) + " GET"}, nil)
		got := r.do("GET", server.URL+"/a%2Fb?x=1;y")
		if got.expect(t, 200, "/a%2Fb?x=1;y[] []"); secure && got.ProtoMajor != 2 {
			t.Error("HTTP/2 was lost")
		}
		r.do("POST", server.URL).expect(t, 403, "adding `"+hostOf(server)+" POST`")
		r.do("GET", server.URL, "X-HTTP-Method-Override", "DELETE").expect(t, 403, "does not allow DELETE")
		if !secure {
			r.do("GET", server.URL, "Connection", "Upgrade", "Upgrade", "h2c").expect(t, 200, "/[] []")
		}
		records := r.finish()
		first := records[slices.IndexFunc(records, func(c protocol.Connection) bool { return c.No == 1 })]
		if first.Path != "/a%2Fb" || first.Status != 200 || first.Received != int64(len(got.text)) || first.Rule != hostOf(server)+" GET" {
			t.Errorf("recorded %+v", first)
		}
	}
}

func TestUpstreamCertificateIsVerified(t *testing.T) {
	server := serve(t, true, hello)
	r := newRig(t, []string{hostOf(server) + " GET"}, func(_ *protocol.NetworkSpec, o *Outside) { o.Roots = x509.NewCertPool() })
	r.do("GET", server.URL).expect(t, 502, "unknown authority")
}

func TestANameOffTheListIsNotResolved(t *testing.T) {
	r := newRig(t, []string{"listed.test"}, nil)
	r.do("GET", "http://unlisted.test").expect(t, 403, "adding `unlisted.test`")
	r.do("GET", "https://unlisted.test").expect(t, 0, "Forbidden")
	if r.lookups != 0 {
		t.Error("the name was resolved")
	}
	if r.do("GET", "http://listed.test").expect(t, 502, "cannot reach"); r.lookups == 0 {
		t.Error("the listed name was not resolved")
	}
}

func TestLoopbackNeedsItsOwnRule(t *testing.T) {
	server := serve(t, false, hello)
	_, port, _ := net.SplitHostPort(hostOf(server))
	open, named := newRig(t, []string{"*"}, nil), newRig(t, []string{"localhost:" + port}, nil)
	for _, host := range []string{"localhost", "LocalHost.", "127.0.0.1", "127.1", "0x7f000001", "[::ffff:127.0.0.1]"} {
		open.do("GET", "http://"+host+":"+port).expect(t, 403, "private address")
		named.do("GET", "http://"+host+":"+port).expect(t, 200, "hello")
	}
}

func TestVet(t *testing.T) {
	r, target := newRig(t, []string{"*", "db.test:5432"}, nil), netrule.Target{Host: "db.test", Port: 80}
	if r.checkAddress(target, netip.MustParseAddr("169.254.169.254")) == nil || r.checkAddress(target, netip.MustParseAddr("203.0.113.250")) != nil {
		t.Error("a name is not judged by its address")
	}
	if target.Port = 5432; r.checkAddress(target, netip.MustParseAddr("10.0.0.5")) != nil {
		t.Error("a named target was refused")
	}
}

func TestATokenIsNeeded(t *testing.T) {
	server := serve(t, false, hello)
	r := newRig(t, []string{hostOf(server)}, nil)
	for _, user := range []*url.Userinfo{nil, url.UserPassword("spore", ""), url.UserPassword("spore", "revoked")} {
		r.client.Transport = &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", User: user, Host: r.address})}
		r.do("GET", server.URL).expect(t, 407, "$HTTPS_PROXY")
	}
}

func TestTheSupervisorIsAskedOnce(t *testing.T) {
	r := newRig(t, []string{}, func(spec *protocol.NetworkSpec, _ *Outside) { spec.Ask = true })
	for range 2 {
		r.do("GET", "http://yes.test").expect(t, 502, "lookup yes.test")
		r.do("GET", "http://no.test").expect(t, 403, "no network rule")
	}
	if !slices.Equal(r.asked, []string{"yes.test", "no.test"}) {
		t.Errorf("asked about %v", r.asked)
	}
}

func TestNothingLeavesOnceTheRecordIsFull(t *testing.T) {
	server := serve(t, false, hello)
	r := newRig(t, []string{hostOf(server)}, nil)
	r.Proxy.records.Store(maxRecords - 1)
	r.do("GET", server.URL).expect(t, 200, "hello")
	for range 3 {
		r.do("GET", server.URL).expect(t, 403, "the limit")
	}
	if records := r.finish(); len(records) != 2 {
		t.Errorf("recorded %+v", records)
	}
}

// greeter speaks first, and answers only once the client has closed its half.
func greeter(t *testing.T) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = io.WriteString(conn, "hi\n")
			said, _ := io.ReadAll(conn)
			_, _ = conn.Write(said)
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestForward(t *testing.T) {
	address := greeter(t)
	for methods, want := range map[string]string{"": "hi\n\x00ping", "GET": ""} {
		r, listener := newRig(t, []string{address + " " + methods}, nil), must(net.Listen("tcp", "127.0.0.1:0"))
		r.Forward(listener, must(netrule.ParseTarget(address, 0)))
		conn := must(net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(netip.MustParseAddrPort(listener.Addr().String()))))
		must(io.WriteString(conn, "\x00ping"))
		_ = conn.CloseWrite()
		got, _ := io.ReadAll(conn)
		_ = conn.Close()
		if c := r.finish(); string(got) != want || len(c) != 1 || c[0].Allowed != (want != "") || c[0].Received != int64(len(want)) {
			t.Errorf("got %q, recorded %+v", got, c)
		}
	}
}

func TestTheMachinesOwnProxyIsUsed(t *testing.T) {
	secure := serve(t, true, hello)
	relay := serve(t, false, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			_, _ = fmt.Fprint(w, r.RequestURI, " ", r.Header.Get("Proxy-Authorization"))
			return
		}
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		upstream := must(net.Dial("tcp", hostOf(secure)))
		defer upstream.Close()
		must(io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n"))
		go func() { _, _ = io.Copy(conn, upstream) }()
		_, _ = io.Copy(upstream, conn)
	})
	for _, rule := range []string{"example.com", "example.com GET"} {
		r := newRig(t, []string{rule}, func(_ *protocol.NetworkSpec, o *Outside) {
			o.Proxy = http.ProxyURL(must(url.Parse("http://a:b@" + hostOf(relay))))
		})
		r.do("GET", "https://example.com").expect(t, 200, "hello")
		r.do("GET", "http://example.com/x").expect(t, 200, "http://example.com/x Basic YTpi")
		r.do("GET", "http://other.test").expect(t, 403, "no network rule")
	}
}

func TestBodiesStreamBothWays(t *testing.T) {
	server := serve(t, true, func(w http.ResponseWriter, r *http.Request) {
		for lines := bufio.NewScanner(r.Body); lines.Scan(); {
			_, _ = fmt.Fprintln(w, strings.ToUpper(lines.Text()))
			_ = http.NewResponseController(w).Flush()
		}
	})
	r := newRig(t, []string{hostOf(server)}, withSecret(server, false))
	from, to := io.Pipe()
	defer to.Close()
	go func() { _, _ = fmt.Fprintln(to, "one") }()
	reply := must(r.client.Post(server.URL, "", from))
	defer reply.Body.Close()
	lines := bufio.NewReader(reply.Body)
	first := must(lines.ReadString('\n'))
	must(fmt.Fprintln(to, "two"))
	if got := first + must(lines.ReadString('\n')); got != "ONE\nTWO\n" {
		t.Errorf("got %q", got)
	}
}

func TestOwnAddress(t *testing.T) {
	if !must(ownAddress(netip.MustParseAddr("127.3.2.1"))) || must(ownAddress(netip.MustParseAddr("2001:db8::1"))) {
		t.Error("the kernel's routes were misread")
	}
}
