package testscript

import (
	"errors"
	"os/exec"
	"regexp"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"
)

func init() {
	commands["status"] = checkStatus
	commands["json"] = checkJSON
	commands["capture"] = capture
}

func usage(ts *testscript.TestScript, wrong bool, synopsis string) {
	if wrong {
		ts.Fatalf("usage: %s", synopsis)
	}
}

func compile(ts *testscript.TestScript, pattern string) *regexp.Regexp {
	re, err := regexp.Compile(pattern)
	ts.Check(err)
	return re
}

func checkStatus(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, negated || len(args) < 2 || strings.HasPrefix(args[len(args)-1], "&"), "status N PROGRAM ARG... (in the foreground)")
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	err = ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if got != want {
		ts.Fatalf("exit status %d, want %d", got, want)
	}
}

// lookup refuses malformed JSON, which gjson would read as best it could.
func lookup(ts *testscript.TestScript, file, path string) gjson.Result {
	text := ts.ReadFile(file)
	documents := []string{text}
	if strings.HasPrefix(path, "..") {
		documents = strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	}
	for _, document := range documents {
		if !gjson.Valid(document) {
			ts.Fatalf("%s is not JSON (a path into JSON lines starts with ..): %s", file, document)
		}
	}
	if within, lines := strings.CutPrefix(path, ".."); lines {
		// gjson's own reading of lines takes no modifier, such as @reverse.
		text, path = "["+strings.Join(documents, ",")+"]", within
	}
	return gjson.Get(text, path)
}

func checkJSON(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, len(args) < 2 || len(args) > 3, "[!] json FILE PATH [REGEXP]")
	value := lookup(ts, args[0], args[1])
	holds := value.Exists()
	if holds && len(args) == 3 {
		text := value.Raw
		if value.Type == gjson.String {
			text = value.Str
		}
		holds = compile(ts, `(?s)\A(?:`+args[2]+`)\z`).MatchString(text)
	}
	switch {
	case holds != negated:
	case value.Exists():
		ts.Fatalf("%s is %s", args[1], value.Raw)
	default:
		ts.Fatalf("%s has no %s", args[0], args[1])
	}
}

func capture(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, negated || len(args) < 2 || len(args) > 3, "capture VAR FILE [PATH]")
	if len(args) == 2 {
		ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile(args[1])))
		return
	}
	checkJSON(ts, false, args[1:])
	ts.Setenv(args[0], lookup(ts, args[1], args[2]).String())
}
