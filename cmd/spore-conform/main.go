// Command spore-conform tests whether a model works well with spore's tools.
package main

import "github.com/spore/spore/cmd/spore-conform/program"

func main() { program.Main() }
