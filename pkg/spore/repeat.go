package spore

import (
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/attach"
	"github.com/spore/spore/pkg/record/workspace"
)

// checkRepeat refuses a message that has the request id of an earlier one but differs from it. The sender would mistake the
// earlier answer for the answer to this message.
func checkRepeat(ws workspace.Workspace, earlier, row record.Message, attachments []Attachment) error {
	var other string
	switch {
	case row.Origin.Automatic(): // its id names an occasion, which happens only once even if the text has been edited since
		return nil
	case row.Text != earlier.Text:
		other = "another text"
	case row.Schema != earlier.Schema:
		other = "another schema"
	case !attach.Same(ws, earlier.Files, attachments):
		other = "other attachments"
	default:
		return nil
	}
	return fault.New(fault.RequestChanged, "the request id %.80q was already used for message %d, which has %s", row.RequestID, earlier.InboxNo, other).
		Hint("nothing was sent: give a new message a new id")
}
