// Command spore-prices fetches today's prices of models, for `spore provider refresh`. It is a separate program because
// spore-core links no HTTP.
package main

import "github.com/spore/spore/cmd/spore-prices/program"

func main() { program.Main() }
