package testscript

import (
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

func readUntabbed(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	must(t, err)
	return strings.ReplaceAll(string(text), "\t", "")
}

// checkExamples wants each fenced block of a page within the test for its language.
func checkExamples(t *testing.T, page string, tests map[string]string) {
	t.Helper()
	examples := regexp.MustCompile("(?s)```(\\w*)\n(.*?)```").FindAllStringSubmatch(page, -1)
	if len(examples) == 0 {
		t.Error("the page has no examples")
	}
	for _, example := range examples {
		if !strings.Contains(tests[example[1]], example[2]) {
			t.Errorf("no test runs this example:\n%s", example[0])
		}
	}
}

func TestIntegrationExamplesAreTheOnesThatRun(t *testing.T) {
	checkExamples(t, readUntabbed(t, "../man/spore-integration.7.md"), map[string]string{
		"sh": readUntabbed(t, "testdata/integration/manual.txtar"),
		"go": readUntabbed(t, "../pkg/spore/example_test.go"),
	})
}

func TestReadmeExamplesAreTheOnesThatRun(t *testing.T) {
	_, use, _ := strings.Cut(readUntabbed(t, "../README.md"), "\n## Use\n")
	use, _, _ = strings.Cut(use, "\n## ")
	script := readUntabbed(t, "testdata/integration/readme.txtar")
	checkExamples(t, strings.ReplaceAll(use, "_KEY=...", "_KEY=$KEY"), map[string]string{"sh": script, "": script})
}

func TestPageExamplesThatRunStandInTheirPages(t *testing.T) {
	script, err := txtar.ParseFile("testdata/integration/pages.txtar")
	must(t, err)
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	for _, file := range script.Files {
		page := path.Dir(file.Name) + ".md"
		if strings.HasPrefix(page, "man/") && !strings.Contains(words(readUntabbed(t, "../"+page)), words(string(file.Data))) {
			t.Errorf("%s no longer has this example:\n%s", page, file.Data)
		}
	}
}
