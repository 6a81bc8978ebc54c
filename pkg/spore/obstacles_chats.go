package spore

import (
	"maps"
	"slices"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/ui/telegram/botstate"
)

// botObstacles finds what keeps a spore's Telegram chats from being heard. A broken file may be anyone's.
func botObstacles(h *Host, ws workspace.Workspace, _ *Details) (silences []Obstacle) {
	for _, name := range h.Config.BotNames() {
		bot, err := config.ReadBot(h.ServerFile, name)
		troubles := []*Error{fault.From(err, fault.BadConfig)}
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

func cannotReport(who string, why *Error) Obstacle {
	return fault.New(fault.Undelivered, "%s cannot report: %s", who, why.Message).Hint("%s", why.Next)
}
