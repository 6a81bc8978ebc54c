package runner

import (
	"github.com/spore/spore/pkg/protocol/message"
)

const notePrefix = message.NotePrefix

func note(text string) message.Message {
	return message.Message{Role: message.User, Text: notePrefix + text}
}
