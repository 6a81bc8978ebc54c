package record

import (
	"cmp"
	"strings"

	"github.com/spore/spore/pkg/protocol"
)

// See notes the version of a file that a run's agent has just read or written.
func (tx Tx) See(run Run, seen protocol.Seen) {
	tx.Exec("INSERT OR REPLACE INTO seen (thread, path, version, encoding) VALUES (?, ?, ?, ?)", run.CellNo, seen.Path, seen.Version, col(&seen.Encoding))
}

// Seen returns what a run's agent knows of the file at an absolute path. The roots are the directories that it was lent.
func (tx Tx) Seen(run Run, path string, roots []string) protocol.Seen {
	seen := protocol.Seen{Path: path}
	tx.Row("SELECT version, encoding FROM seen WHERE thread = ? AND path = ?", run.CellNo, path).Scan(&seen.Version, col(&seen.Encoding))
	for _, root := range roots {
		if below, lent := strings.CutPrefix(path, root+"/"); lent && seen.Version == "" {
			tx.Row("SELECT at FROM change WHERE path = ? AND dir = ? ORDER BY changeNo DESC LIMIT 1", below, root).Scan(col(&seen.Since))
			if seen.Since.IsZero() {
				tx.Row("SELECT startedAt FROM call WHERE tool IN ('exec', 'wsexec') ORDER BY id LIMIT 1").Scan(col(&seen.Since))
			}
			seen.Since = cmp.Or(seen.Since, tx.Now)
		}
	}
	return seen
}
