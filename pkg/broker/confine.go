package broker

import (
	"os"
	"path/filepath"
	"time"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/rights"
)

// Confine leaves this process the network, any state directory, and the files that name resolution and
// TLS read. It can run nothing and, from Landlock ABI 6, can signal no other process.
func Confine(stateDir string) error {
	// Past this check, best effort means all that the kernel has, and never nothing.
	if abi, err := ll.LandlockGetABIVersion(); err != nil || abi < 1 {
		return fault.New(rights.NoLandlock, "this kernel has no Landlock").Hint("spore doctor says how to get it")
	}
	_, _ = time.Now().Zone() // loads the local zone while its file can be read
	var rules []landlock.Rule
	if stateDir != "" {
		if err := os.MkdirAll(stateDir, 0o700); err != nil {
			return err
		}
		rules = append(rules, landlock.PathAccess(ll.AccessFSReadFile|ll.AccessFSWriteFile|ll.AccessFSTruncate|
			ll.AccessFSReadDir|ll.AccessFSMakeReg|ll.AccessFSRemoveFile, stateDir))
	}
	for _, path := range readable() {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			rules = append(rules, landlock.PathAccess(ll.AccessFSReadFile|ll.AccessFSReadDir, path))
		} else if err == nil {
			rules = append(rules, landlock.PathAccess(ll.AccessFSReadFile, path))
		}
	}
	config := landlock.Config{HandledAccessFS: landlock.V11.HandledAccessFS, Scoped: landlock.V11.Scoped}
	return config.BestEffort().Restrict(rules...)
}

// readable lists paths for a rule each. A rule follows a link, which a folder's rule does not do for its entries.
func readable() []string {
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
