package guest_test

import (
	"testing"

	"github.com/spore/spore/pkg/chat"
	"github.com/spore/spore/pkg/guest"
)

func TestOnlyTheAgentsOwnHeaderFailsACommand(t *testing.T) {
	const start, failed = "Chunk ID: 1a\nWall time: 0.1 seconds\n", "Process exited with code 3\nOutput:\n"
	for _, c := range []struct{ tool, result, want string }{
		{"exec_command", start + failed, "exit 3"},
		{"write_stdin", start + failed, "exit 3"},
		{"exec_command", start + "Process exited with code 0\nOutput:\n" + failed, ""},
		{"exec_command", start + "Process running with session ID 7\nOutput:\n" + failed, ""},
		{"read", start + failed, ""},
	} {
		if got := guest.Failure(chat.Call{Name: c.tool}, c.result); got != c.want {
			t.Errorf("%s with %q: %q, want %q", c.tool, c.result, got, c.want)
		}
	}
}
