package egress

import (
	"os"
	"path/filepath"
	"strings"
)

// hostCertificates gives the certificates that this machine trusts, as PEM. A private key in the same file is left out.
func hostCertificates(file, dirs string) string {
	var paths []string
	for _, path := range []string{
		file, "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem",
	} {
		if _, err := os.Stat(path); err == nil {
			paths = append(paths, path)
			break
		}
	}
	for _, dir := range filepath.SplitList(dirs) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	var bundle strings.Builder
	for _, path := range paths {
		text, _ := os.ReadFile(path) // as in crypto/x509, an unreadable file adds no trust
		bundle.WriteString(certificates(string(text)))
	}
	return bundle.String()
}

// certificates cuts the certificates out of PEM text. It does not decode them, since that would delay the turn.
func certificates(text string) string {
	const begin, end = "-----BEGIN CERTIFICATE-----", "-----END CERTIFICATE-----"
	var kept []string
	for _, block := range strings.Split(text, begin)[1:] {
		if body, _, whole := strings.Cut(block, end); whole {
			kept = append(kept, begin, body, end+"\n")
		}
	}
	return strings.Join(kept, "")
}
