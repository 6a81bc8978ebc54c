// Package libraries finds out what a sandbox can do, by running an example of each interpreter, tool and library.
package libraries

import (
	_ "embed"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/textfile"
)

const (
	// File is the list's name in a workspace.
	File = "libraries.md"
	// Mark is the start of a list that spore may overwrite.
	Mark = "<!-- Written by spore."
	// MaxSize is far more than a list has.
	MaxSize = 4 << 20
	// Timeout is the time that an example has.
	Timeout = 20 * time.Second

	// ownExamples is the file in a sporangium's libraries that adds to catalogue, in the same form.
	ownExamples = "examples.md"
	atOnce      = 4
)

// catalogue has a section for each example: a "## " title, then a shell script indented by four spaces.
//
//go:embed examples.md
var catalogue string

type example struct {
	title, script, output string
	// own is set for an example of a sporangium's, which is expected to work.
	own, works bool
}

func parse(lines []string, own bool) (examples []*example) {
	for _, line := range lines {
		if title, found := strings.CutPrefix(line, "## "); found {
			examples = append(examples, &example{title: strings.TrimSpace(title), own: own})
		}
		for _, indent := range []string{"    ", "\t"} {
			if code, found := strings.CutPrefix(line, indent); found && len(examples) > 0 {
				examples[len(examples)-1].script += code + "\n"
			}
		}
	}
	return examples
}

// Survey runs spore's own examples and those in each directory of libraries, and returns the text of the list. run takes a shell
// script, and returns its output and whether it succeeded.
func Survey(dirs []string, run func(script string) (string, bool)) string {
	var examples []*example
	var broken, absent []string
	for _, dir := range dirs {
		if _, err := os.Lstat(filepath.Join(dir, ownExamples)); err != nil {
			continue
		}
		var lines []string
		text, err := textfile.ReadIn(dir, ownExamples, MaxSize/16)
		if err == nil {
			lines, err = textfile.Lines("", ownExamples, text)
		}
		if examples = append(examples, parse(lines, true)...); err != nil {
			broken = append(broken, err.Error())
		}
	}
	examples = append(examples, parse(strings.Split(catalogue, "\n"), false)...)
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, e := range examples {
		group.Go(func() error {
			if strings.TrimSpace(e.script) != "" {
				e.output, e.works = run("set -e; scratch=$(mktemp -d); trap 'rm -rf \"$scratch\"' EXIT; cd \"$scratch\"\n" + e.script)
			}
			return nil
		})
	}
	_ = group.Wait()

	var list strings.Builder
	list.WriteString(Mark + " Without this line the file is left as it is. -->\n# What you can run\n\n" +
		"Each example was run in your sandbox, in an empty directory, and printed what follows it.\n")
	for _, e := range examples {
		switch {
		case e.works:
			list.WriteString("\n## " + e.title + "\n\n    " + strings.ReplaceAll(strings.TrimSpace(e.script), "\n", "\n    ") + "\n    # " + plain.Line(e.output, 160) + "\n")
		case e.own:
			broken = append(broken, e.title)
		default:
			name, _, _ := strings.Cut(e.title, ":")
			absent = append(absent, name)
		}
	}
	if len(broken) > 0 {
		list.WriteString("\n## Examples of the sporangium that failed\n\n" + strings.Join(broken, "; ") + ".\n")
	}
	if len(absent) > 0 {
		list.WriteString("\n## Absent, or not working here\n\n" + strings.Join(absent, ", ") + ".\n")
	}
	return list.String()
}
