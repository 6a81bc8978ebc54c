package layers

import (
	"cmp"
	"io/fs"
	"path"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/listings"
	"github.com/spore/spore/pkg/base/parallel"
)

// anyDepth, in a pattern, stands for any number of directories. It alone follows no link.
const anyDepth = "**"

// finder matches patterns in a cache. A directory that has not changed costs it one system call.
type finder struct {
	root   int
	memory *listings.Memory
	team   *parallel.Team
	found  func(name string) error

	mu      sync.Mutex
	failure error
}

// find calls found, from several goroutines, with each path below root that matches a pattern. It returns the first error of found's.
// It skips a directory that it cannot read, as no command can read that either.
func find(root string, patterns []string, memory *listings.Memory, found func(name string) error) error {
	if len(patterns) == 0 {
		return nil
	}
	fd, err := unix.Open(root, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil //nolint:nilerr // as above
	}
	defer unix.Close(fd)
	f := finder{root: fd, memory: memory, found: found}
	parallel.Tree(func(team *parallel.Team) {
		f.team = team
		f.search("", patterns)
	})
	return f.failure
}

// search takes a directory's path, with a final slash, and what is left of each pattern there.
func (f *finder) search(dir string, patterns []string) {
	entries, _ := f.memory.ListAt(f.root, dir+".")
	for _, entry := range entries {
		var below []string
		for _, pattern := range patterns {
			first, rest, _ := strings.Cut(pattern, "/")
			if first == anyDepth {
				if first, rest, _ = strings.Cut(rest, "/"); entry.Type.IsDir() {
					below = append(below, pattern)
				}
			}
			if matches, _ := path.Match(first, entry.Name); matches && rest == "" {
				f.report(dir + entry.Name)
			} else if matches && entry.Type&(fs.ModeDir|fs.ModeSymlink) != 0 {
				below = append(below, rest)
			}
		}
		if below != nil {
			f.team.Add(func() { f.search(dir+entry.Name+"/", below) })
		}
	}
}

func (f *finder) report(name string) {
	if err := f.found(name); err != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.failure = cmp.Or(f.failure, err)
	}
}
