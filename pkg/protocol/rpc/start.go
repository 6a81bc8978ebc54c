package rpc

import (
	"os"
	"os/exec"
)

// StartConnected starts a command with a socket as its descriptor 3, and returns the socket's other end.
// The command shares our stderr, unless it has one of its own.
func StartConnected(command *exec.Cmd) (*os.File, error) {
	ours, theirs, err := Pair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	if command.ExtraFiles = []*os.File{theirs}; command.Stderr == nil {
		command.Stderr = os.Stderr
	}
	if err := command.Start(); err != nil {
		_ = ours.Close()
		return nil, err
	}
	return ours, nil
}
