package testscript

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"
)

// The two ways to write a thing once: files that several scripts use, and a script that runs for several values.
func init() { commands["shared"], commands["each"] = copyShared, setEach }

// copyShared is `shared SUITE/NAME FILE...`. It copies files, or whole directories, out of the archive testdata/SUITE/NAME.files.
func copyShared(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, negated || len(args) < 2, "shared SUITE/NAME FILE...")
	archive, err := txtar.ParseFile(filepath.Join(ts.Getenv("TESTDATA"), args[0]+".files"))
	ts.Check(err)
	for _, wanted := range args[1:] {
		found := false
		for _, file := range archive.Files {
			if file.Name == wanted || strings.HasPrefix(file.Name, wanted+"/") {
				found = true
				path := ts.MkAbs(file.Name)
				ts.Check(os.MkdirAll(filepath.Dir(path), 0o777))
				ts.Check(os.WriteFile(path, file.Data, 0o666))
			}
		}
		if !found {
			ts.Fatalf("%s.files has no %s", args[0], wanted)
		}
	}
}

// eachVariable tells a script which of the values on its `each` line this run is for.
const eachVariable = "SPORE_TEST_EACH"

var eachLine = regexp.MustCompile(`(?m)^each \w+ (.+)$`)

// eachValues returns the values on a script's `each` line. A script with no such line runs once, for the empty value.
func eachValues(t *testing.T, script string) []string {
	t.Helper()
	archive, err := txtar.ParseFile(script)
	must(t, err)
	if line := eachLine.FindSubmatch(archive.Comment); line != nil {
		return strings.Fields(string(line[1]))
	}
	return []string{""}
}

// setEach is `each VARIABLE VALUE...`.
func setEach(ts *testscript.TestScript, negated bool, args []string) {
	value := os.Getenv(eachVariable)
	usage(ts, negated || len(args) < 2 || value == "", "each VARIABLE VALUE..., on a line of its own")
	ts.Setenv(args[0], value)
}
