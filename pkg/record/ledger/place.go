package ledger

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// Place says where a ledger is.
type Place struct {
	// Dir holds this machine's files.
	Dir string
	// Shared is the address of the database that machines share, if there is one. It holds no password.
	Shared string
}

// At gives the place for a state directory and the ledger setting. With a shared database each host has a directory
// of its own, because a cluster's home directories are often on NFS, where hosts cannot share SQLite.
func At(stateDir, shared string) Place {
	if shared == "" {
		return Place{Dir: stateDir}
	}
	host, _ := os.Hostname()
	database, _, _ := strings.Cut(shared, "?")
	sum := sha256.Sum256([]byte(host + " " + database))
	return Place{filepath.Join(stateDir, "ledgers", hex.EncodeToString(sum[:8])), shared}
}

func (p Place) path(name string) string { return filepath.Join(p.Dir, name) }

// Zone is the time zone in which days and months are counted. It ignores $TZ, which can differ between processes and would let
// each start its own day. Machines can differ too, so a shared ledger uses UTC. A process must call Zone before it confines
// itself.
func (p Place) Zone() *time.Location {
	if p.Shared != "" {
		return time.UTC
	}
	return machineZone()
}

var machineZone = sync.OnceValue(func() *time.Location {
	rules, _ := os.ReadFile("/etc/localtime")
	zone, err := time.LoadLocationFromTZData("Local", rules)
	if err != nil {
		return time.UTC // as the C library has it
	}
	return zone
})

// A scope is the name of a running total.
const treePrefix, budgetPrefix, ratePrefix = "tree ", "budget ", "rate "

func (p Place) dayScope(now time.Time) string   { return "day " + now.In(p.Zone()).Format(time.DateOnly) }
func (p Place) monthScope(now time.Time) string { return "month " + now.In(p.Zone()).Format("2006-01") }

func (p Place) accountScope(account string, now time.Time) string {
	return p.dayScope(now) + " of " + account
}

// shares reports whether other machines count in a scope too. A turn runs on one machine.
func (p Place) shares(scope string) bool {
	return p.Shared != "" && scope != "" && !strings.HasPrefix(scope, treePrefix)
}
