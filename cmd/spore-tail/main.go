// Command spore-tail prints the events of a spore, or of all spores, and follows them as they happen.
package main

import "github.com/spore/spore/cmd/spore-tail/program"

func main() { program.Main() }
