package spore

import (
	"maps"
	"slices"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/telegram/botstate"
	"github.com/spore/spore/pkg/workspace"
)

// silencedByBot finds what keeps a spore's Telegram chats from being heard. A broken file may be anyone's.
func silencedByBot(h *Host, ws workspace.Workspace, _ *Details) (silences []Silence) {
	for _, name := range h.Config.BotNames() {
		bot, err := config.ReadBot(h.ServerFile, name)
		trouble := fault.From(err, config.Invalid)
		if slices.Contains(slices.Collect(maps.Values(bot.Chats)), ws.Name) {
			trouble = botstate.Of(h.Config.StateDir, name).Trouble()
		}
		if trouble != nil {
			silences = append(silences, trouble)
		}
	}
	return silences
}
