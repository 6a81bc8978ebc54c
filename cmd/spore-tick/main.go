// Command spore-tick runs the schedules that are due, and sends the answers that wait for delivery.
package main

import "github.com/spore/spore/cmd/spore-tick/program"

func main() { program.Main() }
