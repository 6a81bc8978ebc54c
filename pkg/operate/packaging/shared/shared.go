// Package shared lets several programs be one installed file, with a hard link for each name.
//
// They link nearly the same code, so separate files would store it many times. Each name still starts a process of its
// own, which confines itself as before. Each folder here is one such file, and build-binaries makes the links.
//
// Every program in a file pays for starting all of its libraries. So the programs of a turn, spore-trace and spore-tui
// keep files of their own.
package shared

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/ui/cli"
)

// Run runs the program that this process was started as. A symbolic link of any other name runs the one that it leads to.
func Run(programs map[string]func()) {
	self, _ := os.Executable()
	for _, path := range []string{os.Args[0], self} {
		if main, known := programs[filepath.Base(path)]; known {
			main()
			return
		}
	}
	names := strings.Join(slices.Sorted(maps.Keys(programs)), ", ")
	cli.Exit(filepath.Base(os.Args[0]), fault.New(fault.Usage, "this file works only under one of the names %s", names).
		Hint("for another name, make a symbolic link"), false)
}
