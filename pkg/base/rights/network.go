package rights

import (
	"os"
	"path/filepath"
)

// networkFiles lists what name resolution and TLS read. A Landlock rule on a link covers the link's target, but a rule on a
// folder does not cover the targets of links in it.
func networkFiles() []string {
	paths := []string{
		"/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf", "/dev/urandom",
		// Resolvers replace their file when the network changes.
		"/run/systemd/resolve", "/run/resolvconf",
		"/etc/ssl/certs", "/etc/pki/tls/certs",
	}
	paths = append(append(paths, systemBundles()...), os.Getenv("SSL_CERT_FILE"))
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

// CertificateBundles lists where crypto/x509 looks for the file of CA certificates. It takes the first that it can read.
func CertificateBundles() []string {
	if chosen := os.Getenv("SSL_CERT_FILE"); chosen != "" {
		return []string{chosen}
	}
	return systemBundles()
}

func systemBundles() []string {
	return []string{
		"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
		"/etc/pki/tls/cacert.pem", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/cert.pem",
	}
}
