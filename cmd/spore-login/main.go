// Command spore-login signs in to a ChatGPT plan or an MCP server, for `spore provider login` and `spore mcp login`. It is a
// separate program because spore-core links no HTTP.
package main

import "github.com/spore/spore/cmd/spore-login/program"

func main() { program.Main() }
