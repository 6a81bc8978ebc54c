package apply

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"maps"
	"os"
	"path/filepath"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/filelock"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
)

// AppliedFile is the file in the home that lists what apply has put on this machine. Apply never removes anything else.
const AppliedFile = ".applied"

// Lock makes other runs of apply wait until the result is closed.
func Lock(cfg *config.Config) (io.Closer, error) {
	if err := os.MkdirAll(cfg.StateDir, 0o700); err != nil {
		return nil, err
	}
	return filelock.Whole().Open(filepath.Join(cfg.StateDir, "apply.lock"), true)
}

func digest(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

func readApplied(cfg *config.Config) (map[string]string, error) {
	path, stored := filepath.Join(cfg.Home, AppliedFile), map[string]string{}
	text, err := textfile.ReadIfAny(path, 64*units.MB)
	if err != nil {
		return nil, err
	}
	if len(text) > 0 && (json.Unmarshal(text, &stored) != nil || stored == nil) {
		return nil, fault.New(fault.BadConfig, "%s is damaged", path).Hint("delete it; the next apply then removes nothing, and writes it again")
	}
	maps.DeleteFunc(stored, func(path, _ string) bool { return parse(path).kind == unknown })
	return stored, nil
}

func writeApplied(cfg *config.Config, applied map[string]string) error {
	path := filepath.Join(cfg.Home, AppliedFile)
	text, _ := json.MarshalIndent(applied, "", " ")
	if before, _ := os.ReadFile(path); bytes.Equal(before, text) {
		return nil
	}
	if err := os.MkdirAll(cfg.Home, 0o700); err != nil {
		return err
	}
	return atomicfile.Replace(path, text, 0o600)
}
