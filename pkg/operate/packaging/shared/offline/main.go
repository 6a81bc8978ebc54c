// Command offline is the one installed file of the programs that use the library and no HTTP.
package main

import (
	acp "github.com/spore/spore/cmd/spore-acp/program"
	conform "github.com/spore/spore/cmd/spore-conform/program"
	tail "github.com/spore/spore/cmd/spore-tail/program"
	"github.com/spore/spore/pkg/operate/packaging/shared"
)

func main() {
	shared.Run(map[string]func(){
		"spore-acp":     acp.Main,
		"spore-conform": conform.Main,
		"spore-tail":    tail.Main,
	})
}
