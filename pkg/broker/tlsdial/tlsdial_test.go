package tlsdial

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"
)

// The system's bundle has first and second, and its directory has loose. Nothing trusts stranger.
var first, second, loose, stranger = authority("first"), authority("second"), authority("loose"), authority("stranger")

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "tlsdial")
	bundle := filepath.Join(dir, "bundle")
	if err = errors.Join(err,
		os.WriteFile(bundle, []byte(encode(first)+encode(second)+"#"+encode(stranger)), 0o600),
		os.WriteFile(filepath.Join(dir, "loose"), []byte(encode(loose)), 0o600),
		os.Setenv("SSL_CERT_FILE", bundle), os.Setenv("SSL_CERT_DIR", dir),
	); err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	m.Run()
}

func issue(template *x509.Certificate, issuer *tls.Certificate) *tls.Certificate {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotAfter = time.Now().Add(time.Hour)
	der, _ := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	leaf, _ := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}

func authority(name string) *tls.Certificate {
	return issue(&x509.Certificate{Subject: pkix.Name{CommonName: name}, IsCA: true, BasicConstraintsValid: true}, nil)
}

func encode(certificate *tls.Certificate) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Leaf.Raw}))
}

// provider is a server whose certificate can be changed.
type provider struct {
	*httptest.Server
	dir         string
	certificate atomic.Pointer[tls.Certificate]
	handshakes  chan struct{}
}

func newProvider(t *testing.T) *provider {
	p := &provider{Server: httptest.NewUnstartedServer(http.NotFoundHandler()), dir: t.TempDir(), handshakes: make(chan struct{}, 10)}
	p.Config.ErrorLog, p.EnableHTTP2 = log.New(io.Discard, "", 0), true
	p.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		p.handshakes <- struct{}{}
		return &tls.Config{Certificates: []tls.Certificate{*p.certificate.Load()}, NextProtos: []string{"h2"}}, nil
	}}
	p.StartTLS()
	t.Cleanup(p.Close)
	return p
}

func (p *provider) use(issuer *tls.Certificate, ip string) {
	p.certificate.Store(issue(&x509.Certificate{IPAddresses: []net.IP{net.ParseIP(ip)}}, issuer))
}

func (p *provider) newBroker() *Dialer {
	return Install(http.DefaultTransport.(*http.Transport).Clone(), p.dir)
}

// request counts the handshakes that it takes.
func (p *provider) request(t *testing.T, d *Dialer) (handshakes int, err error) {
	defer d.transport.CloseIdleConnections()
	response, err := (&http.Client{Transport: d.transport}).Get(p.URL)
	if err == nil {
		if _ = response.Body.Close(); response.ProtoMajor != 2 {
			t.Errorf("it spoke %s", response.Proto)
		}
	}
	for ; len(p.handshakes) > 0; handshakes++ {
		<-p.handshakes
	}
	return handshakes, err
}

func TestTheRequestUsesThePreparedConnection(t *testing.T) {
	p := newProvider(t)
	p.use(first, "127.0.0.1")
	d := p.newBroker()
	d.Prepare(p.URL + "/v1")
	d.Prepare(p.URL + "/v1")
	<-p.handshakes
	if more, err := p.request(t, d); more != 0 || err != nil {
		t.Errorf("%d more handshakes, and %v", more, err)
	}
	if again, err := p.request(t, d); again != 1 || err != nil {
		t.Errorf("once that had closed: %d handshakes, and %v", again, err)
	}
}

func TestAProviderMayChangeItsAuthority(t *testing.T) {
	p := newProvider(t)
	for i, step := range []struct {
		issuer     *tls.Certificate
		handshakes int
	}{{first, 1}, {first, 1}, {second, 2}, {second, 1}, {first, 1}, {loose, 2}, {loose, 1}} {
		p.use(step.issuer, "127.0.0.1")
		if handshakes, err := p.request(t, p.newBroker()); handshakes != step.handshakes || err != nil {
			t.Errorf("step %d: %d handshakes, and %v", i, handshakes, err)
		}
	}
}

func TestARememberedAuthorityAddsNoTrust(t *testing.T) {
	for name, c := range map[string]struct {
		issuer  *tls.Certificate
		ip      string
		trusted bool
	}{
		"the system's":              {first, "127.0.0.1", true},
		"the system's no longer":    {stranger, "127.0.0.1", false},
		"never the system's":        {authority("planted"), "127.0.0.1", false},
		"vouching for another host": {first, "127.0.0.2", false},
	} {
		p := newProvider(t)
		p.use(c.issuer, c.ip)
		d := p.newBroker()
		if err := os.WriteFile(d.roots.path(p.Listener.Addr().String()), []byte(encode(c.issuer)), 0o600); err != nil {
			t.Fatal(err)
		}
		d.Prepare(p.URL)
		_, err := p.request(t, d)
		if _, rejected := errors.AsType[*tls.CertificateVerificationError](err); rejected == c.trusted || c.trusted && err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
