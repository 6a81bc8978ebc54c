// Command spore-telegram joins Telegram chats to spores.
package main

import "github.com/spore/spore/cmd/spore-telegram/program"

func main() { program.Main() }
