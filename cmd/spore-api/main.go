// Command spore-api serves spores, and their webhooks, over HTTP.
package main

import "github.com/spore/spore/cmd/spore-api/program"

func main() { program.Main() }
