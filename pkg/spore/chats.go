package spore

import (
	"maps"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/ui/telegram/botstate"
)

// silencedByBot finds what keeps a spore's Telegram chats from being heard. A broken file may be anyone's.
func silencedByBot(h *Host, ws workspace.Workspace, _ *Details) (silences []Silence) {
	for _, name := range h.Config.BotNames() {
		bot, err := config.ReadBot(h.ServerFile, name)
		troubles := []*Error{fault.From(err, config.Invalid)}
		dir := botstate.Of(h.Config.StateDir, name)
		for _, chat := range slices.Sorted(maps.Keys(bot.Chats)) {
			if bot.Chats[chat] == ws.Name {
				troubles[0] = dir.Trouble()
				troubles = append(troubles, dir.Moved(bot, chat))
			}
		}
		silences = append(silences, slices.DeleteFunc(troubles, func(trouble *Error) bool { return trouble == nil })...)
	}
	return silences
}

// checkChat refuses the address of a chat that is not bound to the spore, and passes any other kind of address.
func (h *Host) checkChat(name, address string) *Error {
	if !strings.HasPrefix(address, config.ChatScheme+":") {
		return nil
	}
	botName, chat, err := config.ParseChat(address)
	var bot config.Bot
	if err == nil {
		bot, err = config.ReadBot(h.ServerFile, botName)
	}
	if err == nil {
		err = bot.CheckBound(chat, name)
	}
	return fault.From(err, config.Invalid)
}

func cannotReport(who string, why *Error) Silence {
	return fault.New(Undelivered, "%s cannot report: %s", who, why.Message).Hint("%s", why.Next)
}
