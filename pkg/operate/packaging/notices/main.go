// Command notices prints the licence of Go, and of each library that the given packages link.
//
//	notices PACKAGE...
package main

import (
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const listing = `{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}	{{.Dir}}	{{$.Dir}}{{end}}{{end}}`

var noticeName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)([-_][-\w]*)?(\.md|\.txt)?$`)

func main() {
	log.SetFlags(0)
	// Debian moves the file out of GOROOT. golang.org/x/sys has the same one.
	notices := map[string]string{"Go and its standard library": filepath.Join(goTool("list", "-m", "-f", "{{.Dir}}", "golang.org/x/sys"), "LICENSE")}
	for line := range strings.Lines(goTool(append([]string{"list", "-deps", "-f", listing}, os.Args[1:]...)...)) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		module, root, found := fields[0], fields[1], false
		for dir := fields[2]; strings.HasPrefix(dir, root); dir = filepath.Dir(dir) {
			for _, entry := range must(os.ReadDir(dir)) {
				if path := filepath.Join(dir, entry.Name()); !entry.IsDir() && noticeName.MatchString(entry.Name()) {
					notices[module+": "+must(filepath.Rel(root, path))], found = path, true
				}
			}
		}
		if !found {
			log.Fatalf("notices: %s has no licence", module)
		}
	}
	fmt.Println("spore's binaries contain the following, under these terms.")
	for _, title := range slices.Sorted(maps.Keys(notices)) {
		fmt.Printf("\n======== %s\n\n%s", title, must(os.ReadFile(notices[title])))
	}
}

func goTool(args ...string) string {
	command := exec.Command("go", args...)
	command.Stderr = os.Stderr
	return strings.TrimSpace(string(must(command.Output())))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal("notices: ", err)
	}
	return value
}
