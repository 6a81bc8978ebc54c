package proxy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"sync"
	"time"
)

const (
	// validity is longer than any run. The CA ends with the process anyway, because its key is never stored.
	validity  = 365 * 24 * time.Hour
	maxLeaves = 1024
)

// Authority is a CA that exists only in this process's memory. The zero value makes its key on first use.
type Authority struct {
	mu     sync.Mutex
	root   *tls.Certificate
	leaves map[string]*tls.Certificate
}

// PEM is the certificate that clients must trust.
func (a *Authority) PEM() (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.create(); err != nil {
		return "", err
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.root.Leaf.Raw})), nil
}

func (a *Authority) create() (err error) {
	if a.root == nil {
		a.root, err = issue(&x509.Certificate{
			Subject: pkix.Name{CommonName: "spore turn " + rand.Text()[:8]},
			IsCA:    true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
		}, nil)
	}
	return err
}

func (a *Authority) certify(host string) (*tls.Certificate, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if leaf, ok := a.leaves[host]; ok {
		return leaf, nil
	}
	if err := a.create(); err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:  pkix.Name{Organization: []string{"spore"}},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	switch ip := net.ParseIP(host); {
	case host == "localhost" || host == "127.0.0.1": // one forward answers to both
		template.DNSNames, template.IPAddresses = []string{"localhost"}, []net.IP{{127, 0, 0, 1}}
	case ip != nil:
		template.IPAddresses = []net.IP{ip}
	default:
		template.DNSNames = []string{host}
	}
	leaf, err := issue(template, a.root)
	if err != nil {
		return nil, err
	}
	leaf.Certificate = append(leaf.Certificate, a.root.Leaf.Raw) // Chromium looks for the key that it trusts in the chain
	if a.leaves == nil || len(a.leaves) >= maxLeaves {
		a.leaves = map[string]*tls.Certificate{}
	}
	a.leaves[host] = leaf
	return leaf, nil
}

// issue makes a key and its certificate, which signs itself if there is no issuer.
func issue(template *x509.Certificate, issuer *tls.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(validity)
	template.BasicConstraintsValid = true
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}
