package sandbox

import (
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/beneath"
)

const (
	// A search always covers the paths with at most shallow components. It goes deeper until it has seen maxSearched entries.
	shallow, maxSearched = 4, 5000
	// searchLife lets the sandboxes of a turn's many sub-agents share one search.
	searchLife = time.Second
)

var lastSearch struct {
	sync.Mutex
	at    time.Time
	paths []string
}

// restrictedSettings lists the files among the system's settings that this user may read and other users may not.
func restrictedSettings() []string {
	lastSearch.Lock()
	defer lastSearch.Unlock()
	if time.Since(lastSearch.at) > searchLife {
		lastSearch.paths = nil
		for _, root := range []string{"/etc", "/usr/local/etc", "/opt"} {
			if resolved, err := filepath.EvalSymlinks(root); err == nil {
				lastSearch.paths = append(lastSearch.paths, restrictedBelow(resolved)...)
			}
		}
		lastSearch.at = time.Now()
	}
	return lastSearch.paths
}

// restrictedBelow searches breadth first, since settings are near the top and a program may have very many files of its own.
func restrictedBelow(root string) (closed []string) {
	met := 0
	for queue := []string{root}; len(queue) > 0 && (met < maxSearched || strings.Count(queue[0], "/") < shallow); queue = queue[1:] {
		dir, err := beneath.Open(queue[0], 0)
		if err != nil {
			continue
		}
		entries, _ := dir.List()
		for _, entry := range entries {
			var stat unix.Stat_t
			if entry.Type&fs.ModeSymlink != 0 || dir.Lstat(entry.Name, &stat) != nil {
				continue
			}
			met++
			switch path := queue[0] + "/" + entry.Name; {
			case stat.Mode&0o004 == 0 || entry.Type.IsDir() && stat.Mode&0o001 == 0:
				if unix.Access(path, unix.R_OK) == nil || unix.Access(path, unix.X_OK) == nil {
					closed = append(closed, path)
				}
			case entry.Type.IsDir() && (!strings.HasPrefix(root, "/opt") || !holdsLibraries(entry.Name)):
				queue = append(queue, path)
			}
		}
		dir.Close()
	}
	return closed
}

func holdsLibraries(name string) bool {
	return name == "node_modules" || name == "site-packages" || name == "include" || name == "pkgs" || name == ".git"
}
