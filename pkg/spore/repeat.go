package spore

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"io"
	"os"

	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// RequestChanged is the refusal of a request id that was used for another message.
const RequestChanged fault.Type = "REQUEST_CHANGED"

// checkRepeat refuses a message that only shares its request id with the earlier one, whose answer would pass for its own.
func checkRepeat(ws workspace.Workspace, earlier, row record.Message, attachments []Attachment) error {
	var other string
	switch {
	case row.Origin.Automatic(): // its id names an occasion, which comes once however its text has been edited since
		return nil
	case row.Text != earlier.Text:
		other = "another text"
	case row.Schema != earlier.Schema:
		other = "another schema"
	case !sameFiles(ws, earlier.Files, attachments):
		other = "other attachments"
	default:
		return nil
	}
	return fault.New(RequestChanged, "the request id %.80q is that of message %d, which has %s", row.RequestID, earlier.InboxNo, other).
		Hint("nothing was sent: give a new message a new id")
}

// sameFiles passes a file that has gone from either side, and a repeat with none, as a sender may clear away what it has sent.
func sameFiles(ws workspace.Workspace, stored []event.File, attachments []Attachment) bool {
	if len(attachments) > 0 && len(stored) != len(attachments) {
		return false
	}
	for i, attachment := range attachments {
		if before, now := storedSum(ws, stored[i]), attachment.sum(); before != nil && now != nil && !bytes.Equal(before, now) {
			return false
		}
	}
	return true
}

func storedSum(ws workspace.Workspace, stored event.File) []byte {
	file, _, err := textfile.OpenBeneath(ws.Dir, stored.Path)
	if err != nil {
		return nil
	}
	defer file.Close()
	return sumOf(file)
}

func (a Attachment) sum() []byte {
	if a.Path == "" {
		content := bufio.NewReader(a.Content)
		if _, err := content.Peek(1); err != nil { // the first send of this very Message has used it up
			return nil
		}
		return sumOf(content)
	}
	if info, err := os.Stat(a.Path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(a.Path)
	if err != nil {
		return nil
	}
	defer file.Close()
	return sumOf(file)
}

// sumOf is nil for what cannot be read.
func sumOf(content io.Reader) []byte {
	hash := sha256.New()
	if _, err := io.Copy(hash, io.LimitReader(content, MaxAttachmentBytes+1)); err != nil {
		return nil
	}
	return hash.Sum(nil)
}
