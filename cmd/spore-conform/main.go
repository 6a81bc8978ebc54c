// Command spore-conform tests whether a model can drive this runtime.
package main

import "github.com/spore/spore/cmd/spore-conform/program"

func main() { program.Main() }
