package hook

import (
	"io"
	"os"
	"path/filepath"

	"github.com/spore/spore/pkg/base/filelock"
	"github.com/spore/spore/pkg/config"
)

// servingMark is a file in the home. Each server that receives webhooks holds a shared lock on it.
const servingMark = ".serving"

// MarkServed makes Served report true, until the result is closed or this process ends.
func MarkServed(cfg *config.Config) (io.Closer, error) {
	if err := os.MkdirAll(cfg.Home, 0o700); err != nil {
		return nil, err
	}
	mark, err := os.OpenFile(filepath.Join(cfg.Home, servingMark), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	_, _ = filelock.From(0).Shared().Try(mark) // this cannot fail, as nothing takes an exclusive lock
	return mark, nil
}

// Served reports whether any running server takes webhooks.
func Served(cfg *config.Config) bool {
	return filelock.From(0).BlockedAt(filepath.Join(cfg.Home, servingMark))
}
