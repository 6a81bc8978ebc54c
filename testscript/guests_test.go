package testscript

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/spore/spore/testscript/peers"
)

// peersVariable carries the place of `make guests` to the scripts, which run elsewhere.
const peersVariable = "SPORE_TEST_PEERS"

// guests says how each real agent is asked to run a command, and to turn "old" into "new" in a file that it has read.
var guests = map[string]struct{ api, shell, read, edit string }{
	"codex": {
		"responses", `"name": "exec_command", "args": {"cmd": `, `"name": "exec_command", "args": {"cmd": "cat FILE"}`,
		`"name": "exec_command", "args": {"cmd": "apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: FILE\n@@\n-old\n+new\n*** End Patch\nEOF"}`,
	},
	"claude": {
		"messages", `"name": "Bash", "args": {"command": `, `"name": "Read", "args": {"file_path": "FILE"}`,
		`"name": "Edit", "args": {"file_path": "FILE", "old_string": "old", "new_string": "new"}`,
	},
	"opencode": {
		"chat", `"name": "bash", "args": {"description": "a test", "command": `, `"name": "read", "args": {"filePath": "FILE"}`,
		`"name": "edit", "args": {"filePath": "FILE", "oldString": "old", "newString": "new"}`,
	},
	"pi": {
		"chat", `"name": "bash", "args": {"command": `, `"name": "read", "args": {"path": "FILE"}`,
		`"name": "edit", "args": {"path": "FILE", "edits": [{"oldText": "old", "newText": "new"}]}`,
	},
}

func init() {
	commands["guest"], conditions["guest"] = useGuest, func() bool { return false }
	if os.Getenv(peersVariable) == "" {
		if dir, err := filepath.Abs("../build/peers"); err == nil {
			dir, _ = filepath.EvalSymlinks(dir) // if it is missing, no agent is found
			_ = os.Setenv(peersVariable, dir)
		}
	}
}

// useGuest is `guest EDITED FILE...`, for the agent that $AGENT names. If that is installed,
// it goes on PATH, and the condition [guest] holds. In each FILE, <agent>, <shell>, <read> and <edit> are filled in.
func useGuest(ts *testscript.TestScript, negated bool, args []string) {
	name, root := ts.Getenv("AGENT"), os.Getenv(peersVariable)
	tools, known := guests[name]
	usage(ts, negated || len(args) < 2 || !known, "guest EDITED FILE..., with $AGENT set to a known agent")
	if !peers.Guests[name].Installed(root) || !peers.Node.Installed(root) {
		return
	}
	ts.Setenv("PATH", strings.Join([]string{peers.Guests[name].Bin(root), peers.Node.Bin(root), ts.Getenv("PATH")}, ":"))
	ts.Setenv("API", cmp.Or(os.Getenv("SPORE_TEST_GUEST_API"), tools.api)) // pi and opencode have all three
	edited := strings.NewReplacer("FILE", ts.MkAbs(args[0]))
	fill := strings.NewReplacer("<agent>", name, "<shell>", tools.shell, "<read>", edited.Replace(tools.read), "<edit>", edited.Replace(tools.edit), "$WORK", ts.Getenv("WORK"))
	for _, file := range args[1:] {
		ts.Check(os.WriteFile(ts.MkAbs(file), []byte(fill.Replace(ts.ReadFile(file))), 0o644))
	}
	conditions["guest"] = func() bool { return true }
}
