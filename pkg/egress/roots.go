package egress

import (
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
)

// hostRoots gives the certificates that this machine trusts, as PEM. A private key in the same file is left out.
func hostRoots(file, dirs string) string {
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
	seen := map[string]bool{}
	for _, path := range paths {
		text, _ := os.ReadFile(path) // as in crypto/x509, an unreadable file adds no trust
		for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
			if block.Type == "CERTIFICATE" && !seen[string(block.Bytes)] {
				seen[string(block.Bytes)] = true
				bundle.Write(pem.EncodeToMemory(block))
			}
		}
	}
	return bundle.String()
}
