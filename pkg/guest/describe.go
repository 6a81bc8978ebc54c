package guest

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/spore/spore/pkg/chat"
	"github.com/spore/spore/pkg/toolspec"
)

// Describe shows an agent's tool call as the nearest of spore's own would be shown.
func Describe(call chat.Call) toolspec.Description {
	var args struct {
		Command, Cmd, Path, FilePath, Pattern, Description, Input string
		SnakePath                                                 string `json:"file_path"`
	}
	_ = json.Unmarshal([]byte(call.Args), &args) // what does not fit is left out
	subject := cmp.Or(args.Pattern, args.SnakePath, args.FilePath, args.Path)
	like := func(tool, field, value string) toolspec.Description {
		encoded, _ := json.Marshal(map[string]string{field: cmp.Or(value, call.Name)})
		return toolspec.Describe(chat.Call{Name: tool, Args: string(encoded)})
	}
	if command := cmp.Or(args.Command, args.Cmd); command != "" {
		return like(toolspec.Exec, "command", command)
	}
	if _, patched, found := strings.Cut(args.Input, " File: "); found {
		subject, _, _ = strings.Cut(patched, "\n")
	}
	described := like(toolspec.Read, "path", cmp.Or(subject, args.Description))
	switch strings.ToLower(call.Name) {
	case "read", "view_image", "ls", "find", "glob", "grep":
	case "write", "edit", "multiedit", "notebookedit", "apply_patch":
		described.Category = "edit"
	default:
		described.Category, described.Path = "other", ""
	}
	return described
}

// Failure is the exit status of a command of Codex's that failed, and else empty. Its API has no mark for
// that, so it is read from the lines that Codex itself puts before the command's output.
func Failure(call chat.Call, result string) string {
	header, _, found := strings.Cut(result, "\nOutput:")
	if !found || call.Name != "exec_command" && call.Name != "write_stdin" {
		return ""
	}
	for line := range strings.SplitSeq(header, "\n") {
		if status, exited := strings.CutPrefix(line, "Process exited with code "); exited && status != "0" {
			return "exit " + status
		}
	}
	return ""
}
