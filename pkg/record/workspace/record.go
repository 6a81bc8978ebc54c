package workspace

import "os"

// IsRecord reports whether a file is part of the workspace's database. A process that has the database
// open must never open such a file too: closing it would drop SQLite's locks.
func (w Workspace) IsRecord(file os.FileInfo) bool {
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if part, err := os.Stat(w.Path(State + suffix)); err == nil && os.SameFile(part, file) {
			return true
		}
	}
	return false
}
