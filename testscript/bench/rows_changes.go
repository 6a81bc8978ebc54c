package main

import (
	"fmt"
	"path/filepath"
	"strings"
)

func init() { register(row{"changes", nil, recordChanges}) }

// recordChanges compares a command that changes one file of a project with the same command in data/, which is not recorded.
func recordChanges(b *bench) ([]result, error) {
	plain, err := b.sporeWith("")
	if err != nil {
		return nil, err
	}
	plain.shell, plain.pipe = "wsexec", " | tee -a data/log"
	small, err := b.sporeInProject(10_000)
	if err != nil {
		return nil, err
	}
	large, err := b.sporeInProject(100_000)
	if err != nil {
		return nil, err
	}
	var samples []sample
	for _, a := range []*agent{plain, small, large} {
		samples = append(samples, func() (float64, error) { return extraRound(a) })
	}
	m, err := interleave(b.runs, append(samples, small.timeToFirstRequest, large.timeToFirstRequest)...)
	if err != nil {
		return nil, err
	}
	if listed, _, err := execute(large.command(b.verb("diff", "one", "--names")...)); err != nil || listed != "modified  log\n" {
		return nil, fmt.Errorf("the change was not recorded: %q (%w)", listed, err)
	}
	return []result{
		{"a writing call, 10,000 files", "ms", m[1], "no project", m[0], atMostMore(50)},
		{"a writing call, 100,000 files", "ms", m[2], "10,000", m[1], within(10)},
		{work: "first request, 10,000 files", unit: "ms", ours: m[3]},
		{"first request, 100,000 files", "ms", m[4], "10,000", m[3], within(10)},
	}, nil
}

// sporeInProject works in a tree of so many files of 1 KB, 20 to a directory.
func (b *bench) sporeInProject(files int) (*agent, error) {
	a, err := b.sporeWith("writes: [here=~/project]")
	if err != nil {
		return nil, err
	}
	a.shell, a.pipe = "wsexec", " | tee -a log"
	return a, a.writeTree("project", files)
}

func (a *agent) writeTree(dir string, files int) error {
	err := a.writeFile(dir+"/.gitignore", "*.o\nbuild/\nnode_modules/\n")
	for i := 0; i < files && err == nil; i++ {
		path := filepath.Join(dir, fmt.Sprint("package", i/1000), fmt.Sprint("module", i/20), fmt.Sprint("file", i, ".c"))
		err = a.writeFile(path, strings.Repeat(fmt.Sprintf("%9d\n", i), 100))
	}
	return err
}
