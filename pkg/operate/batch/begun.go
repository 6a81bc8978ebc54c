package batch

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// Begun remembers each one-off from its start until its item is recorded. A one-off has its own runner, which keeps running
// if the batch is killed. So the next run can collect answers that are already paid for.
type Begun struct {
	// dir has an empty file for each one-off, named KEY.NAME.
	dir string

	mu      sync.Mutex
	earlier map[string][]string
}

func readBegun(dir string) *Begun {
	b := &Begun{dir: dir, earlier: map[string][]string{}}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		key, oneOff, _ := strings.Cut(entry.Name(), ".")
		b.earlier[key] = append(b.earlier[key], oneOff)
	}
	return b
}

func (b *Begun) path(key, oneOff string) string { return filepath.Join(b.dir, key+"."+oneOff) }

// Add remembers that a one-off works on the item with this key.
func (b *Begun) Add(key, oneOff string) error {
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(b.path(key, oneOff), nil, 0o600)
}

// TakeUp calls follow with a one-off that an earlier run started for this key. It reports whether there was one that follow
// could use.
func (b *Begun) TakeUp(key string, follow func(oneOff string) bool) bool {
	b.mu.Lock()
	left := b.earlier[key]
	if len(left) == 0 {
		b.mu.Unlock()
		return false
	}
	b.earlier[key] = left[1:]
	b.mu.Unlock()
	if follow(left[0]) {
		return true
	}
	b.forget(key, left[0])
	return false
}

func (b *Begun) forget(key, oneOff string) { _ = os.Remove(b.path(key, oneOff)) }
