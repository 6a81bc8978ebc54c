package tlsdial

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"github.com/spore/spore/pkg/base/rights"
)

// roots remembers which CAs have vouched for each address, in a PEM file for each. Parsing all of the system's CA certificates
// takes a quarter of a turn's time. A remembered one counts only while the system's bundle has it, so a file here can add no trust.
// Losing a file costs only that time, so errors are ignored.
type roots struct {
	dir    string
	bundle func() []byte
}

func newRoots(dir string) *roots { return &roots{dir: dir, bundle: sync.OnceValue(readBundle)} }

// readBundle reads the file that crypto/x509 would.
func readBundle() []byte {
	for _, path := range rights.CertificateBundles() {
		if bundle, err := os.ReadFile(path); err == nil {
			return bundle
		}
	}
	return nil
}

func (r *roots) path(address string) string {
	return filepath.Join(r.dir, url.QueryEscape(address)+".pem")
}

func (r *roots) inBundle(certificate []byte) bool {
	at := bytes.Index(r.bundle(), certificate)
	return at == 0 || at > 0 && r.bundle()[at-1] == '\n' // else it has been commented out
}

// recall returns the address's remembered certificates that the system still trusts.
func (r *roots) recall(address string) (trusted []byte) {
	stored, _ := os.ReadFile(r.path(address))
	for block, rest := pem.Decode(stored); block != nil; block, rest = pem.Decode(rest) {
		if certificate := pem.EncodeToMemory(block); r.inBundle(certificate) {
			trusted = append(trusted, certificate...)
		}
	}
	return trusted
}

// known returns nil if there are none.
func (r *roots) known(address string) *x509.CertPool {
	if pool := x509.NewCertPool(); pool.AppendCertsFromPEM(r.recall(address)) {
		return pool
	}
	return nil
}

func (r *roots) remember(address string, root *x509.Certificate) {
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Raw})
	if !r.inBundle(certificate) { // it is from the system's directory, so trying the others first would only waste a handshake
		_ = os.Remove(r.path(address))
	} else if known := r.recall(address); !bytes.Contains(known, certificate) {
		_ = os.WriteFile(r.path(address), append(known, certificate...), 0o600)
	}
}
