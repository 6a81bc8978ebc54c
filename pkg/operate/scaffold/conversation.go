package scaffold

import (
	"errors"
	"io/fs"

	"github.com/spore/spore/pkg/base/atomicfile"
	"github.com/spore/spore/pkg/config/choice"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/sandbox"
)

// StartConversation adds a conversation to a spore, atomically. It fails with fault.Exists if there is one of that name.
func StartConversation(lead workspace.Workspace, name string, chosen choice.Choices) (workspace.Workspace, error) {
	if lead.IsOneOff() {
		return lead, fault.New(fault.Usage, "%s is a one-off, and has only one conversation", lead.Name).Hint("spore define NAME --like %s makes a spore of it", lead.Name)
	}
	staged, err := Stage(lead.Path(workspace.Conversations))
	if err != nil {
		return lead, err
	}
	defer func() { _ = sandbox.RemoveTree(staged.Dir) }()
	if err = choice.LayOut(staged, lead, chosen); err == nil {
		err = record.Create(staged)
	}
	if err == nil {
		err = atomicfile.Sync(staged.Path(workspace.Definition), staged.Path(workspace.ChoiceFile), staged.Path(workspace.State), staged.Dir, lead.Dir)
	}
	if err == nil {
		err = atomicfile.Move(staged.Dir, lead.Path(workspace.Conversations, name), atomicfile.Overwrite)
	}
	if errors.Is(err, fs.ErrExist) {
		return lead, fault.New(fault.Exists, "%s already exists", lead.Path(workspace.Conversations, name)).Hint("choose another name, or move it away")
	} else if err != nil {
		return lead, fault.From(err, fault.Internal)
	}
	ws, err := lead.Conversation(name)
	if err != nil {
		return ws, err
	}
	return ws, errors.Join(ws.Prepare(), PrepareRecord(ws))
}
