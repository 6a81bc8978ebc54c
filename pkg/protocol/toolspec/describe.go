package toolspec

import (
	"strings"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol/message"
)

// Description is a call as people see it. Its text is the model's, and is not yet safe for a terminal.
type Description struct {
	// Title is the start of Detail, in one short line that goes after the tool's name.
	Title string
	// Category is an ACP tool kind: read, edit, execute or other.
	Category string
	// Detail is the whole command, path, question or reason.
	Detail string
	// Path is the file that the call reads or writes, as the model named it.
	Path string
}

// Describe works on any call. One with bad arguments has only a category.
func Describe(call message.Call) Description {
	args, err := Parse(call)
	if err != nil {
		args = &Args{}
	}
	described := Description{Category: "other", Detail: args.Question + args.Because}
	switch call.Name {
	case Read:
		described = Description{Category: "read", Detail: args.Path, Path: args.Path}
	case Write, Edit:
		described = Description{Category: "edit", Detail: args.Path, Path: args.Path}
	case Exec, WsExec:
		described = Description{Category: "execute", Detail: args.Command, Path: args.Out}
	}
	described.Title = oneLine(described.Detail)
	return described
}

func oneLine(text string) string {
	const longest = 100
	text = strings.TrimSpace(text)
	count := 0
	for i, r := range text {
		if count++; count > longest || r == '\n' || r == '\r' {
			return text[:i] + "…"
		}
	}
	return text
}

// Ending is the question of an ask, or the reason of a quiet.
func Ending(call message.Call) (text string, err error) {
	if call.Name != Ask && call.Name != Quiet {
		return "", fault.New(fault.Usage, "%.60q does not end a turn", call.Name)
	}
	args, err := Parse(call)
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(args.Question + args.Because), nil
}
