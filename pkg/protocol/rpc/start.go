package rpc

import (
	"os"
	"os/exec"
)

// StartConnected starts a command with a socket as its descriptor 3 and our stderr, and returns the socket's other end.
func StartConnected(command *exec.Cmd) (*os.File, error) {
	ours, theirs, err := Pair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	command.Stderr, command.ExtraFiles = os.Stderr, []*os.File{theirs}
	if err := command.Start(); err != nil {
		_ = ours.Close()
		return nil, err
	}
	return ours, nil
}
