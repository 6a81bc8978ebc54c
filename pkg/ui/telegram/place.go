package telegram

import (
	"fmt"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/spore"
)

// place is a chat, or one topic of it. The topic is zero for a forum's General topic, and for a chat with no topics.
type place struct{ chat, topic int64 }

// place returns where a message is. It checks IsTopic, because a chain of replies in any large group has a thread number
// too.
func (m *message) place() place {
	if m.IsTopic {
		return place{m.Chat.ID, m.Thread}
	}
	return place{chat: m.Chat.ID}
}

// with adds the parameters that send a request to the place.
func (at place) with(more params) params {
	if more["chat_id"] = at.chat; at.topic != 0 {
		more["message_thread_id"] = at.topic
	}
	return more
}

func (at place) address(bot string) string {
	if at.topic == 0 {
		return config.ChatAddress(bot, at.chat)
	}
	return fmt.Sprintf("%s/%d", config.ChatAddress(bot, at.chat), at.topic)
}

// conversation returns the name of a place's conversation. Each topic has its own.
func (p *Poller) conversation(name string, at place) (string, error) {
	if at.topic == 0 {
		return name, nil
	}
	// The name includes the bot, because two bots can have the same numbers in a private chat.
	opened, err := p.Host.OpenConversation(name, fmt.Sprintf("topic-%d-%d-%s", at.topic, at.chat, p.client.id), spore.ConversationOptions{Topic: true})
	return opened.Name, err
}
