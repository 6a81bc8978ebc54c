package testscript

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestIntegrationExamplesAreTheOnesThatRun(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		must(t, err)
		return strings.ReplaceAll(string(text), "\t", "")
	}
	run := map[string]string{"sh": read("testdata/integration/manual.txtar"), "go": read("../pkg/spore/example_test.go")}
	examples := regexp.MustCompile("(?s)```(\\w*)\n(.*?)```").FindAllStringSubmatch(read("../man/spore-integration.7.md"), -1)
	if len(examples) == 0 {
		t.Error("the page has no examples")
	}
	for _, example := range examples {
		if !strings.Contains(run[example[1]], example[2]) {
			t.Errorf("no test runs this example:\n%s", example[0])
		}
	}
}
