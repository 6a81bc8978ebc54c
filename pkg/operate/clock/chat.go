package clock

import (
	"strings"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
)

// CheckChat refuses the address of a chat that is not bound to the spore, and passes any other kind of address.
func CheckChat(cfg *config.Config, name, address string) *fault.Error {
	if !strings.HasPrefix(address, config.ChatScheme+":") {
		return nil
	}
	botName, chat, err := config.ParseChat(address)
	var bot config.Bot
	if err == nil {
		bot, err = config.ReadBot(cfg.ServerFile, botName)
	}
	if err == nil {
		err = bot.CheckBound(chat, name)
	}
	return fault.From(err, fault.BadConfig)
}
