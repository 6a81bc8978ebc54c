package project

import (
	"encoding/binary"
	"hash/fnv"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/base/version"
)

// worthSaving is how many files must have been read for the cache to be written again.
const worthSaving = 32

// cleanFiles remembers the files in which a search found nothing, each by a hash of its path, inode and change time.
// The stored form is those hashes, so a damaged one only costs time.
type cleanFiles struct {
	mu sync.Mutex
	// seen is true for the files that this search has met.
	seen    map[uint64]bool
	added   int
	now     int64
	release uint64
}

func loadCleanFiles(file string) *cleanFiles {
	stored, _ := os.ReadFile(file)
	c := &cleanFiles{seen: make(map[uint64]bool, len(stored)/8), now: beneath.Now(), release: hashOf([]byte(version.String()))}
	for ; len(stored) >= 8; stored = stored[8:] {
		c.seen[binary.LittleEndian.Uint64(stored)] = false
	}
	return c
}

// stateOf includes spore's release in the hash, since a new release's rules may find more.
func (c *cleanFiles) stateOf(path string, stat *unix.Stat_t) uint64 {
	var numbers [24]byte
	binary.LittleEndian.PutUint64(numbers[:], stat.Ino)
	binary.LittleEndian.PutUint64(numbers[8:], uint64(stat.Ctim.Nano()))
	binary.LittleEndian.PutUint64(numbers[16:], c.release)
	return hashOf(numbers[:], []byte(path))
}

func hashOf(parts ...[]byte) uint64 {
	hash := fnv.New64a()
	for _, part := range parts {
		_, _ = hash.Write(part)
	}
	return hash.Sum64()
}

func (c *cleanFiles) has(path string, stat *unix.Stat_t) bool {
	state := c.stateOf(path, stat)
	c.mu.Lock()
	defer c.mu.Unlock()
	_, found := c.seen[state]
	if found {
		c.seen[state] = true
	}
	return found
}

func (c *cleanFiles) add(path string, stat *unix.Stat_t) {
	if beneath.Stamp(stat, c.now) != 0 {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.seen[c.stateOf(path, stat)] = true
		c.added++
	}
}

// save may fail, which only makes the next search slower.
func (c *cleanFiles) save(file string) {
	if file == "" || c.added < worthSaving {
		return
	}
	var stored []byte
	for state, met := range c.seen {
		if met {
			stored = binary.LittleEndian.AppendUint64(stored, state)
		}
	}
	_ = atomicfile.ReplaceUnder(filepath.Dir(file), filepath.Base(file), stored, 0o600, atomicfile.Volatile)
}
