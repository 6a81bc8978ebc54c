// Command spore-inspect reads files that an agent could have written, in a confined process. Only spore starts it.
package main

import (
	"os"

	"github.com/spore/spore/pkg/inspect"
	"github.com/spore/spore/pkg/inspect/helper"
)

func main() {
	os.Exit(helper.Program{
		Summary: "Reads files that an agent could have written, in a confined process. Only spore starts it.",
		Jobs:    inspect.Jobs,
		Methods: inspect.Methods,
	}.Main(os.Args[1:]))
}
