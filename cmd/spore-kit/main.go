// Command spore-kit contains the small programs that an agent runs, such as $SPORE_SQL. The name that it is run under picks
// one.
package main

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/ui/cli"
)

// program is a kong struct with a Run method. Each is registered by the file that holds it.
type program struct {
	help    string
	command any
}

var programs = map[string]program{}

func main() {
	name := filepath.Base(os.Args[0])
	cli.Exit(name, run(name, os.Args[1:]), false)
}

func run(name string, args []string) error {
	chosen, known := programs[name]
	if !known {
		return fault.New(fault.Usage, "this is run inside a sandbox, under one of the names %s",
			strings.Join(slices.Sorted(maps.Keys(programs)), ", ")).Hint("see spore-kit(1)")
	}
	parsed, err := cli.Parse("$SPORE_"+strings.ToUpper(name), chosen.help, chosen.command, args)
	if err != nil {
		return err
	}
	return parsed.Run()
}
