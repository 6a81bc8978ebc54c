// Command spore-view serves a local, read-only page that shows what spores are doing.
package main

import "github.com/spore/spore/cmd/spore-view/program"

func main() { program.Main() }
