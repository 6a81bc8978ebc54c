package broker

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/spore/spore/pkg/base/rights"
	"github.com/spore/spore/pkg/record/ledger"
)

// Confine restricts this process. It keeps only the network, any state directory, the sockets of the ledger's database, and the
// files that name resolution and TLS read. It can run nothing and, from Landlock ABI 6, can signal no other process.
func Confine(stateDir string, place ledger.Place, sockets ...string) error {
	if stateDir == "" {
		return rights.Keep(rights.Kept{Network: true})
	}
	// Once confined, it can make no directory.
	if err := errors.Join(os.MkdirAll(string(refusalsIn(stateDir)), 0o700), os.MkdirAll(rootsDir(stateDir), 0o700), os.MkdirAll(place.Dir, 0o700)); err != nil {
		return err
	}
	place.Zone()
	return rights.Keep(rights.Kept{Paths: []string{stateDir}, Network: true, Sockets: sockets})
}

func rootsDir(stateDir string) string { return filepath.Join(stateDir, "authorities") }
