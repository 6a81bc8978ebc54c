package cli

import (
	"cmp"
	"os"
	"os/exec"
)

// IsScreen reports whether stdin and stdout are a terminal that a full screen can be drawn on.
func IsScreen() bool {
	return IsTerminal(os.Stdin) && IsTerminal(os.Stdout) && os.Getenv("TERM") != "dumb"
}

// EditorName is the user's editor, perhaps with arguments.
func EditorName() string { return cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi") }

// Editor returns the command that edits a file. It runs the editor through the shell, as git does.
func Editor(path string) *exec.Cmd {
	editor := EditorName()
	return exec.Command("/bin/sh", "-c", editor+` "$@"`, editor, path)
}
