package spawner

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/cell"
)

// Fanout is one Job for each directory in Parts.
type Fanout struct {
	Job
	Parts          string
	Width, Retries int
}

// Run runs all parts. It passes the last attempt at each part to ended, one call at a time.
func (f Fanout) Run(ended func(*cell.Result, Tally)) (Tally, error) {
	if f.Width < 1 || f.Width > cell.MaxWidth || f.Retries < 0 {
		return Tally{}, fault.New(fault.Usage, "--width is from 1 to %d, and --retries is 0 or more", cell.MaxWidth)
	}
	if err := f.Check(); err != nil {
		return Tally{}, err
	}
	parts, err := f.list()
	if err != nil {
		return Tally{}, err
	}
	return Pool[string]{
		Width: f.Width, Retries: f.Retries,
		Run: func(part string) *cell.Result {
			job := f.Job
			job.Dir = part
			return job.Run()
		},
		Ended: func(_ string, result *cell.Result, tally Tally) {
			if result.StopReason != cell.Left {
				ended(result, tally)
			}
		},
	}.Each(slices.Values(parts), len(parts)), nil
}

func (f Fanout) list() (parts []string, err error) {
	entries, err := os.ReadDir(f.Parts)
	if err != nil {
		return nil, textfile.OpenError("--parts "+f.Parts, err).Hint("it names the directory that holds one directory for each part")
	}
	for _, entry := range entries {
		if path := filepath.Join(f.Parts, entry.Name()); f.isPart(path) {
			parts = append(parts, path)
		}
	}
	if len(parts) == 0 {
		return nil, fault.New(fault.NotFound, "--parts %s holds no directory", f.Parts).Hint("make one for each part, with its prompt in it")
	}
	return parts, nil
}

// isPart reports whether a path is one of the parts. A directory with no prompt counts, so that the missing prompt is reported. A
// hidden directory such as .git counts only if it has a prompt.
func (f Fanout) isPart(path string) bool {
	if strings.HasPrefix(filepath.Base(path), ".") {
		_, err := os.Lstat(filepath.Join(path, f.Prompt))
		return err == nil
	}
	info, err := os.Stat(path)
	return err != nil || info.IsDir()
}
