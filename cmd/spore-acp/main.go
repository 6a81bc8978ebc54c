// Command spore-acp lets an editor work with confined agents, over the Agent Client Protocol.
package main

import "github.com/spore/spore/cmd/spore-acp/program"

func main() { program.Main() }
