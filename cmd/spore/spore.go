// Command spore defines agents, talks to them and reads their records. spore-core does the work.
package main

import (
	"os"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/runner/front"
)

func main() {
	args := os.Args[1:]
	if verb := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") }); verb >= 0 {
		switch args[verb] {
		case "send", "run", "attach", "__resume": // these commands follow a turn
			front.Stand(args)
		}
	}
	front.Become(args)
}
