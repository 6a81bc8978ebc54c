// Command spore-tick fires the schedules that are due, and makes the deliveries that are owed.
package main

import "github.com/spore/spore/cmd/spore-tick/program"

func main() { program.Main() }
