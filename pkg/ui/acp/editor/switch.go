package editor

import (
	"github.com/spore/spore/pkg/config/choice"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/spore"
)

// Afresh starts a conversation with the session's settings and no history. It keeps the mode and every choice, so that the
// new one is never allowed more.
func Afresh(host *spore.Host, from Session) (Session, error) {
	old, err := host.Workspace(from.Name)
	if err != nil {
		return from, err
	}
	made, err := host.NewConversation(from.Name, spore.ConversationOptions{})
	if err != nil {
		return from, err
	}
	ws, err := host.Workspace(made.Name)
	if err == nil {
		err = choice.Refresh(ws, func(choices *choice.Choices) {
			*choices = choice.Of(old)
			choices.Automatic = false
		})
	}
	if err != nil {
		_, _ = host.Remove(made.Name, true)
		return from, err
	}
	from.Name = made.Name
	return from, keepMode(host, from)
}

// Beside finds another conversation of the session's spore, by its full or short name. The session keeps its mode.
func Beside(host *spore.Host, from Session, name string) (Session, error) {
	ws, err := host.Workspace(from.Name)
	if err != nil {
		return from, err
	}
	if owner, conversation := workspace.Split(name); owner == ws.Lead().Name {
		name = conversation
	}
	if ws, err = ws.Conversation(name); err != nil {
		return from, err
	}
	from.Name = ws.Name
	return from, keepMode(host, from)
}

func keepMode(host *spore.Host, session Session) error {
	if session.Mode == "" {
		return nil
	}
	return SetSessionMode(host, session.Name, session.Mode)
}
