package main

import (
	"os/exec"
	"strings"
	"testing"
)

// The libraries of the screen take longer to start than a whole turn may.
func TestNoOtherBinaryLinksTheScreen(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "../...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		binary, deps, _ := strings.Cut(line, " ")
		links := strings.Contains(deps, "charm.land/") || strings.Contains(deps, "/chroma/")
		if links != strings.HasSuffix(binary, "/spore-tui") {
			t.Errorf("whether %s links the screen's libraries: %t", binary, links)
		}
	}
}
