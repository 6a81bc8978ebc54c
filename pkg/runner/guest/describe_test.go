package guest_test

import (
	"slices"
	"testing"

	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/runner/guest"
)

func TestOnlyTheAgentsOwnWordsFailACall(t *testing.T) {
	const start, failed = "Chunk ID: 1a\nWall time: 0.1 seconds\n", "Process exited with code 3\nOutput:\n"
	for _, c := range []struct{ tool, result, want string }{
		{"exec_command", start + failed, "exit 3"},
		{"write_stdin", start + failed, "exit 3"},
		{"exec_command", start + "Process exited with code 0\nOutput:\n" + failed, ""},
		{"exec_command", start + "Process running with session ID 7\nOutput:\n" + failed, ""},
		{"read", start + failed, ""},
		{"bash", "no such file\n\n\nCommand exited with code 2", "exit 2"},
		{"bash", "Command timed out after 5 seconds", "Command timed out after 5 seconds"},
		{"bash", "a log\n\nCommand exited with code 2\n", ""},
		{"edit", "Could not find the exact text in a.", "Could not find the exact text in a."},
		{"edit", "Successfully replaced 1 block(s) in a.", ""},
	} {
		if got := guest.Failure("pi", message.Call{Name: c.tool}, c.result); got != c.want {
			t.Errorf("%s with %q: %q, want %q", c.tool, c.result, got, c.want)
		}
	}
}

func TestEachAgentsEditsAreRead(t *testing.T) {
	one := []guest.Edit{{Path: "a", Old: "x", New: "y"}}
	for args, want := range map[string][]guest.Edit{
		`{"file_path": "a", "old_string": "x", "new_string": "y"}`:   one,
		`{"filePath": "a", "oldString": "x", "newString": "y"}`:      one,
		`{"path": "a", "edits": [{"oldText": "x", "newText": "y"}]}`: one,
		`{"file_path": "a", "content": "y"}`:                         {{Path: "a", New: "y"}},
		`{"input": "*** Begin Patch\n*** Update File: a\n@@\n k\n-x\n+y\n@@ f\n-z\n*** Add File: b\n+n\n*** End Patch"}`: {
			{Path: "a", Old: "k\nx\n", New: "k\ny\n"}, {Path: "a", Old: "z\n"}, {Path: "b", New: "n\n"},
		},
	} {
		call := message.Call{Name: "edit", Args: args}
		if got := guest.Edits(call); !slices.Equal(got, want) || guest.Describe(call).Path != "a" {
			t.Errorf("%s: %q, in %q", args, got, guest.Describe(call).Path)
		}
	}
}
