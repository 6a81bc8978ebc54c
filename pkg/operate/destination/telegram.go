package destination

import (
	"maps"
	"slices"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/ui/telegram/botstate"
)

// telegram is the Kind for Telegram chats, each of which is paired with a spore through a bot.
type telegram struct{}

func (telegram) Check(cfg *config.Config, spore, address string) error {
	address, _ = config.CutTopic(address)
	name, chat, err := config.ParseChat(address)
	if err != nil {
		return err
	}
	bot, err := config.ReadBot(cfg.ServerFile, name)
	if err != nil {
		return err
	}
	return bot.CheckBound(chat, spore)
}

// Obstacles reports a broken bot file to every spore, because the file's chats may belong to any of them.
func (telegram) Obstacles(cfg *config.Config, spore string) (all []*fault.Error) {
	for _, name := range cfg.BotNames() {
		bot, err := config.ReadBot(cfg.ServerFile, name)
		troubles := []*fault.Error{fault.From(err, fault.BadConfig)}
		dir := botstate.Of(cfg.StateDir, name)
		for _, chat := range slices.Sorted(maps.Keys(bot.Chats)) {
			if bot.Chats[chat] == spore {
				troubles[0] = dir.Trouble()
				troubles = append(troubles, dir.Moved(bot, chat))
			}
		}
		all = append(all, slices.DeleteFunc(troubles, func(trouble *fault.Error) bool { return trouble == nil })...)
	}
	return all
}

func (telegram) Variables(cfg *config.Config) (tokens []string) {
	for _, name := range cfg.BotNames() {
		bot, _ := config.ReadBot(cfg.ServerFile, name) // Obstacles reports a broken file
		tokens = append(tokens, bot.Variable)
	}
	return tokens
}
