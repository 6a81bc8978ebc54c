package testscript

import (
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { commands["term"] = driveTerminal }

// driveTerminal works a tmux server of the script's own, whose one pane runs a shell.
//
//	term open COLUMNS ROWS   start it
//	term type TEXT           type a line, and Enter
//	term paste FILE          paste as a terminal does
//	[!] term see REGEXP...   wait until the screen matches them all, or none, and print it
//	term ARG...              any tmux command
func driveTerminal(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, len(args) == 0 || negated && args[0] != "see", "[!] term open|type|paste|see|COMMAND ARG...")
	server := []string{"-u", "-f", "/dev/null", "-S", ts.Getenv("WORK") + "/tmux"}
	tmux := func(args ...string) { ts.Check(ts.Exec("tmux", slices.Concat(server, args)...)) }
	switch verb, rest := args[0], args[1:]; verb {
	case "open":
		usage(ts, len(rest) != 2, "term open COLUMNS ROWS")
		ts.Setenv("SHELL", "/bin/sh")
		ts.Setenv("LANG", "C.UTF-8")
		ts.Setenv("PS1", "shell> ")
		tmux("start-server", ";", "set", "-g", "status", "off", ";", "set", "-g", "set-clipboard", "on", ";",
			"new-session", "-d", "-x", rest[0], "-y", rest[1], "exec sh")
		ts.Defer(func() { _ = ts.Exec("tmux", append(server, "kill-server")...) })
		driveTerminal(ts, false, []string{"see", "shell>"})
	case "type":
		tmux("send-keys", "-l", "--", strings.Join(rest, " "), ";", "send-keys", "Enter")
	case "paste":
		tmux("load-buffer", ts.MkAbs(strings.Join(rest, "")), ";", "paste-buffer", "-d", "-p")
	case "see":
		waitUntil(ts, "the screen is as expected", func() bool {
			tmux("capture-pane", "-p")
			screen := ts.ReadFile("stdout")
			return !slices.ContainsFunc(rest, func(pattern string) bool { return compile(ts, "(?m)"+pattern).MatchString(screen) == negated })
		})
	default:
		tmux(args...)
	}
}
