package guest

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/protocol/toolspec"
)

// arguments has the names that the various agents use for a tool call's arguments.
type arguments struct {
	Command, Cmd, Path, FilePath, Pattern, Description, Input, PatchText string

	SnakePath string `json:"file_path"`
	Content   *string
	Edits     []replacement
	replacement
}

type replacement struct {
	OldText, NewText, OldString, NewString string

	SnakeOld string `json:"old_string"`
	SnakeNew string `json:"new_string"`
}

func argumentsOf(call message.Call) (args arguments) {
	_ = json.Unmarshal([]byte(call.Args), &args) // what does not fit is left out
	args.Path, args.Input = cmp.Or(args.SnakePath, args.FilePath, args.Path), cmp.Or(args.Input, args.PatchText)
	return args
}

// Describe shows an agent's tool call as the nearest of spore's own would be shown.
func Describe(call message.Call) toolspec.Description {
	args := argumentsOf(call)
	like := func(tool, field, value string) toolspec.Description {
		encoded, _ := json.Marshal(map[string]string{field: cmp.Or(value, call.Name)})
		return toolspec.Describe(message.Call{Name: tool, Args: string(encoded)})
	}
	if command := cmp.Or(args.Command, args.Cmd); command != "" {
		return like(toolspec.Exec, "command", command)
	}
	if _, patched, found := strings.Cut(args.Input, patchedFile); found {
		args.Path, _, _ = strings.Cut(patched, "\n")
	}
	described := like(toolspec.Read, "path", cmp.Or(args.Pattern, args.Path, args.Description))
	described.Path = args.Path
	switch strings.ToLower(call.Name) {
	case "read", "view_image", "ls", "find", "glob", "grep":
	case "write", "edit", "multiedit", "notebookedit", "apply_patch":
		described.Category = "edit"
	default:
		described.Category, described.Path = "other", ""
	}
	return described
}

// Edit is a change to a file as the model wrote it. Old is empty where New is the whole file.
type Edit struct{ Path, Old, New string }

// Edits lists what a call of the category edit asks for.
func Edits(call message.Call) (edits []Edit) {
	args := argumentsOf(call)
	if args.Path == "" {
		return patchEdits(args.Input)
	}
	if args.Content != nil {
		return []Edit{{Path: args.Path, New: *args.Content}}
	}
	for _, r := range append(args.Edits, args.replacement) {
		if r != (replacement{}) {
			edits = append(edits, Edit{args.Path, cmp.Or(r.OldText, r.OldString, r.SnakeOld), cmp.Or(r.NewText, r.NewString, r.SnakeNew)})
		}
	}
	return edits
}

// patchedFile is in the line of an apply_patch that names a file, such as "*** Update File: a.go".
const patchedFile = " File: "

// patchEdits returns one Edit for each hunk of a patch.
func patchEdits(patch string) (edits []Edit) {
	var hunk Edit
	for line := range strings.Lines(patch + "\n***") {
		switch line[0] {
		case ' ':
			hunk.Old, hunk.New = hunk.Old+line[1:], hunk.New+line[1:]
		case '-':
			hunk.Old += line[1:]
		case '+':
			hunk.New += line[1:]
		case '*', '@':
			if hunk.Path != "" && hunk.Old != hunk.New {
				edits = append(edits, hunk)
			}
			hunk = Edit{Path: hunk.Path}
			if _, path, names := strings.Cut(line, patchedFile); names && line[0] == '*' {
				hunk.Path = strings.TrimSpace(path)
			}
		}
	}
	return edits
}
