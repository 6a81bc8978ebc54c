package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// firstToken is how long a hosted model takes to begin its reply.
	firstToken  = 300 * time.Millisecond
	systemRoots = "/etc/ssl/certs/ca-certificates.crt"
)

// addedTime is a turn's time from start to exit, less the time for which the model kept it waiting.
func addedTime(a *agent) (float64, error) {
	j := job{wait: firstToken}
	if err := a.turn(&j); err != nil {
		return 0, err
	}
	return millis(j.wall - j.ready[0].Sub(j.arrived[0])), nil
}

// hostedRound is the mean time from a reply to the next request. The wait before each reply lets the processor's caches go cold.
func hostedRound(a *agent) (float64, error) {
	j := job{rounds: 10, wait: firstToken}
	if err := a.turn(&j); err != nil {
		return 0, err
	}
	return millis(j.roundTime()), nil
}

// useTLS has the row's models served over TLS. Their CA joins the system's roots, in this mount namespace only.
// A store of one certificate would hide what loading the roots costs, and SSL_CERT_FILE makes programs do unusual work.
func (b *bench) useTLS() error {
	roots, err := os.ReadFile(systemRoots)
	if err != nil {
		return fmt.Errorf("reading the system's roots, which the package ca-certificates holds: %w", err)
	}
	authority, err := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "Bench Root"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	if err != nil {
		return err
	}
	b.certificate, err = issue(&x509.Certificate{Subject: pkix.Name{CommonName: "Bench Model"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}, authority)
	if err != nil {
		return err
	}
	ca, store := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authority.Leaf.Raw}), filepath.Join(b.dir, "roots.pem")
	if err := errors.Join(os.WriteFile(b.caFile(), ca, 0o644), os.WriteFile(store, append(roots, ca...), 0o644)); err != nil {
		return err
	}
	if err := unix.Mount(store, systemRoots, "", unix.MS_BIND, ""); err != nil {
		return fmt.Errorf("covering %s: %w", systemRoots, err)
	}
	b.cleanups = append(b.cleanups, func() { _ = unix.Unmount(systemRoots, unix.MNT_DETACH) })
	return nil
}

func (b *bench) caFile() string { return filepath.Join(b.dir, "ca.pem") }

// serve starts a model's server, with TLS if the row uses it.
func (b *bench) serve(model http.Handler) *httptest.Server {
	server := httptest.NewUnstartedServer(model)
	b.cleanups = append(b.cleanups, server.Close)
	if b.certificate == nil {
		server.Start()
		return server
	}
	server.TLS, server.EnableHTTP2 = &tls.Config{Certificates: []tls.Certificate{*b.certificate}, NextProtos: []string{"h2", "http/1.1"}}, true
	server.StartTLS()
	return server
}

// issue makes a certificate with a new key. With no issuer, it signs itself.
func issue(template *x509.Certificate, issuer *tls.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}
