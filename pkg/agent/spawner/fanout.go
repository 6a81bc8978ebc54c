package spawner

import (
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/cell"
	"github.com/spore/spore/pkg/ui/cli"
)

// Fanout is one Job for each directory in Parts.
type Fanout struct {
	Job
	Parts          string
	Width, Retries int
}

// Tally is how far a fan-out has come.
type Tally struct {
	Parts, Answered, Skipped, Failed int
	Cost                             float64
	// Status is that of the cell that stopped the fan-out, or else Failed if any did.
	Status cli.Status
}

// Left counts the parts that have not ended.
func (t Tally) Left() int { return t.Parts - t.Answered - t.Skipped - t.Failed }

// Run calls ended, one call at a time, with the last attempt at each part.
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
	tally := Tally{Parts: len(parts)}
	var mu sync.Mutex
	var workers sync.WaitGroup
	for range min(f.Width, len(parts)) {
		workers.Go(func() {
			mu.Lock()
			defer mu.Unlock()
			for len(parts) > 0 {
				job := f.Job
				job.Dir, parts = parts[0], parts[1:]
				mu.Unlock()
				result := f.attempt(job)
				mu.Lock()
				if status := Status(result); status == Exhausted || result.Error == fault.BadPrecursor {
					repeated := tally.Status > cli.Failed
					if parts, tally.Status = nil, max(tally.Status, status); repeated && result.StopReason == cell.Refused {
						continue
					}
				}
				tally.count(result)
				ended(result, tally)
			}
		})
	}
	workers.Wait()
	return tally, nil
}

// attempt tries again only after an error. A cell that met a limit would meet it again, at the same price.
func (f Fanout) attempt(job Job) *cell.Result {
	result := job.Run()
	for retries := f.Retries; retries > 0 && result.StopReason == cell.Failed; retries-- {
		spent := result.Cost
		result = job.Run()
		result.Cost += spent
	}
	return result
}

func (t *Tally) count(result *cell.Result) {
	t.Cost += result.Cost
	switch {
	case result.StopReason == cell.Skipped:
		t.Skipped++
	case Status(result) == 0:
		t.Answered++
	default:
		t.Failed++
		t.Status = max(t.Status, cli.Failed)
	}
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

// isPart takes a directory with no prompt too, so that it is reported, unless it is hidden, as .git is.
func (f Fanout) isPart(path string) bool {
	if strings.HasPrefix(filepath.Base(path), ".") {
		_, err := os.Lstat(filepath.Join(path, f.Prompt))
		return err == nil
	}
	info, err := os.Stat(path)
	return err != nil || info.IsDir()
}
