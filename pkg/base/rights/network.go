package rights

import (
	"os"
	"path/filepath"
)

// networkFiles lists what name resolution and TLS read. A rule follows a link, which a folder's rule does not do for its entries.
func networkFiles() []string {
	paths := []string{
		"/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf", "/dev/urandom",
		// Resolvers replace their file when the network changes.
		"/run/systemd/resolve", "/run/resolvconf",
		// Where crypto/x509 looks.
		"/etc/ssl/certs", "/etc/pki/tls/certs", "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
		"/etc/ssl/ca-bundle.pem", "/etc/pki/tls/cacert.pem", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/cert.pem",
		os.Getenv("SSL_CERT_FILE"),
	}
	for _, dir := range filepath.SplitList(os.Getenv("SSL_CERT_DIR")) {
		paths = append(paths, dir)
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if entry.Type() == os.ModeSymlink {
				paths = append(paths, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return paths
}
