package runner

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spore/spore/pkg/config"
)

// PauseFile holds the reason for a pause. While it exists, no turn starts.
func PauseFile(settings *config.Config) string { return filepath.Join(settings.StateDir, "paused") }

// Paused reports whether the user's spores are paused, and why.
func Paused(settings *config.Config) (why string, paused bool) {
	text, err := os.ReadFile(PauseFile(settings))
	return strings.TrimSpace(string(text)), err == nil
}
