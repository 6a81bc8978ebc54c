package config

import (
	"cmp"
	"os"
	"sync"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/base/textfile"
)

// SpendWatch lets long-running work notice changes to the machine's spend limits. Its zero value is ready, and it is safe for
// concurrent use.
type SpendWatch struct {
	mu         sync.Mutex
	read       os.FileInfo
	day, month money.Micros
}

// Limits returns the limits in c, or those now in config.json if they are lower. While the file is broken, the last good limits
// apply.
func (w *SpendWatch) Limits(c *Config) (day, month money.Micros) {
	info, err := os.Stat(c.Path())
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil && (!os.SameFile(info, w.read) || !info.ModTime().Equal(w.read.ModTime()) || info.Size() != w.read.Size()) {
		now := &Config{Dir: c.Dir, StateDir: c.StateDir}
		if text, err := textfile.ReadIfAny(c.Path(), MaxSize); err == nil && now.readSettings(text) == nil {
			w.read, w.day, w.month = info, now.SpendPerDay, now.SpendPerMonth
		}
	}
	return lowerLimit(c.SpendPerDay, w.day), lowerLimit(c.SpendPerMonth, w.month)
}

// lowerLimit returns the lower of two limits. Zero means no limit.
func lowerLimit(a, b money.Micros) money.Micros { return min(cmp.Or(a, b), cmp.Or(b, a)) }
