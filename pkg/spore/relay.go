package spore

import (
	"cmp"
	"context"
	"io"
	"os"

	"github.com/spore/spore/pkg/operate/launch"
	"github.com/spore/spore/pkg/record/attach"
)

// relay asks the launcher to send a message, because a confined server cannot write to a workspace.
func (to *recipient) relay(message Message) (Sent, error) {
	request := launch.Sending[Message]{Message: message}
	request.Message.Attachments = nil
	for _, file := range message.Attachments {
		content, err := readAttachment(file)
		if err != nil {
			return Sent{}, err
		}
		request.Files = append(request.Files, launch.File{Name: cmp.Or(file.Name, file.Path), Content: content})
	}
	sent, err := launch.Relay[Sent](context.Background(), to.host.Starter.Launcher, launch.MethodSend, to.ws.Name, request)
	if err != nil {
		return sent, err
	}
	return sent, to.open()
}

// readAttachment opens a path with this process's rights, and never with the launcher's.
func readAttachment(file attach.File) ([]byte, error) {
	if file.Content == nil {
		return os.ReadFile(file.Path)
	}
	return io.ReadAll(file.Content)
}
