// Command spore-telegram connects Telegram chats to spores.
package main

import "github.com/spore/spore/cmd/spore-telegram/program"

func main() { program.Main() }
