// Command spore defines agents, talks to them and reads their records. spore-core does the work.
package main

import (
	"os"

	"github.com/spore/spore/pkg/front"
)

func main() {
	args := os.Args[1:]
	if len(args) > 0 && (args[0] == "send" || args[0] == "run") {
		front.Stand(args)
	}
	front.Become(args)
}
