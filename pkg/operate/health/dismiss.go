package health

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/base/filelock"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/record/workspace"
)

// DismissedFile is the file in the home that has a line for each finding that a person has dismissed.
const DismissedFile = ".dismissed"

// key identifies one past event. The same problem at a later time has another key, and so is reported again.
func (f Finding) key() string {
	if f.At.IsZero() {
		return ""
	}
	return f.Spore + " " + string(f.Type) + " " + f.At.UTC().Format(time.RFC3339Nano)
}

// readDismissed returns the keys of the dismissed findings. An unreadable file counts as empty, which hides nothing.
func readDismissed(home string) map[string]bool {
	text, _ := os.ReadFile(filepath.Join(home, DismissedFile))
	keys := map[string]bool{}
	for line := range strings.Lines(string(text)) {
		keys[strings.TrimSuffix(line, "\n")] = true
	}
	delete(keys, "")
	return keys
}

// Dismiss stops reporting those of the findings that are past events, and returns them. It changes no record.
func Dismiss(cfg *config.Config, findings []Finding) (dismissed []Finding, err error) {
	dismissed = slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.At.IsZero() })
	if len(dismissed) == 0 {
		return dismissed, nil
	}
	path := filepath.Join(cfg.Home, DismissedFile)
	lock, err := filelock.Whole().Open(path+".lock", true)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	var lines []string
	for key := range readDismissed(cfg.Home) {
		name, _, _ := strings.Cut(key, " ")
		if _, err := workspace.Find(cfg.Home, name); err == nil {
			lines = append(lines, key+"\n")
		}
	}
	for _, f := range dismissed {
		lines = append(lines, f.key()+"\n")
	}
	slices.Sort(lines)
	return dismissed, atomicfile.Replace(path, []byte(strings.Join(lines, "")), 0o600)
}
