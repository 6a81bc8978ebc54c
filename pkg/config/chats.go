package config

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/address"
)

// ChatAddress is the address that sends answers to a chat.
func ChatAddress(bot string, chat int64) string {
	return fmt.Sprintf("%s:%s/%d", address.Telegram, bot, chat)
}

// ParseChat is the reverse of ChatAddress. The scheme may be left out.
func ParseChat(text string) (bot string, chat int64, err error) {
	bot, number, _ := strings.Cut(strings.TrimPrefix(text, address.Telegram+":"), "/")
	if chat, err = strconv.ParseInt(number, 10, 64); err != nil || bot == "" || !textfile.IsVariable(botVariable(bot)) {
		return "", 0, fault.New(fault.Usage, "the address is not telegram:BOT/CHAT").Fix("`spore telegram ls` lists them")
	}
	return bot, chat, nil
}

// CutTopic splits telegram:BOT/CHAT/TOPIC into the address of the chat and the number of its topic, which is zero for none.
func CutTopic(text string) (chat string, topic int64) {
	last := strings.LastIndex(text, "/")
	topic, err := strconv.ParseInt(text[last+1:], 10, 64)
	if err != nil || strings.Count(text, "/") != 2 {
		return text, 0
	}
	return text[:last], topic
}

// CheckBound refuses a chat that is not the spore's.
func (b Bot) CheckBound(chat int64, spore string) error {
	if b.Chats[chat] == spore {
		return nil
	}
	cause := "that chat is not bound to " + spore
	if len(b.Chats) == 0 {
		cause = "there is no bot " + b.Name + " with a chat"
	}
	return fault.New(fault.Denied, "%s", cause).Fix("`spore telegram ls` lists the chats, and `spore telegram add %s %s` pairs one", b.Name, spore)
}

// ChatsOf gives the addresses of the chats that are bound to a spore.
func (c *Config) ChatsOf(spore string) (chats []string) {
	for _, name := range c.BotNames() {
		bot, _ := ReadBot(c.ServerFile, name) // spore health reports a broken file
		for _, chat := range slices.Sorted(maps.Keys(bot.Chats)) {
			if bot.Chats[chat] == spore {
				chats = append(chats, ChatAddress(name, chat))
			}
		}
	}
	return chats
}
