package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

func init() {
	register(row{"changes/call", nil, writingCall}, row{"changes/build", nil, goBuild}, row{"changes/unpack", nil, unpackAndRemove})
}

// writingCall compares a command that changes one file of a large project with the same in a small one, and in data/,
// which is not recorded.
func writingCall(b *bench) ([]result, error) {
	plain, err := b.sporeWith("")
	if err != nil {
		return nil, err
	}
	plain.shell, plain.pipe = "wsexec", " | tee -a data/log"
	small, err := b.sporeInProject(100)
	if err != nil {
		return nil, err
	}
	large, err := b.sporeInProject(0)
	for i := 0; i < 1_000_000 && err == nil; i++ {
		err = large.writeFile(filepath.Join("project", sourcePath(i)), "") // with content, they would take 4 GB
	}
	if err != nil {
		return nil, err
	}
	var samples []sample
	for _, a := range []*agent{plain, small, large} {
		samples = append(samples, func() (float64, error) { return extraRound(a) })
	}
	for _, a := range []*agent{small, large} {
		samples = append(samples, func() (float64, error) { return firstRound(a) }, a.timeToFirstRequest)
	}
	m, err := interleave(b.runs, samples...)
	if err != nil {
		return nil, err
	}
	if listed, _, err := execute(large.command(b.verb("diff", "one", "--names")...)); err != nil || listed != "modified  log\n" {
		return nil, fmt.Errorf("the change was not recorded: %q (%w)", listed, err)
	}
	return []result{
		{"a writing call, 100 files", "ms", m[1], "no project", m[0], atMostMore(5)},
		{"a writing call, 1,000,000 files", "ms", m[2], "100", m[1], within(1.2)},
		{"a turn's first, 1,000,000 files", "ms", m[5], "100", m[3], within(1.2)},
		{"first request, 1,000,000 files", "ms", m[6], "100", m[4], target{}},
	}, nil
}

// firstRound is the time of a turn's only command, with the recording of its changes.
func firstRound(a *agent) (float64, error) {
	j := job{rounds: 1}
	if err := a.turn(&j); err != nil {
		return 0, err
	}
	return millis(j.roundTime()), nil
}

// insideAndOutside times a script in a project, as a spore's command and by itself.
func (a *agent) insideAndOutside(runs int, script string) ([]float64, error) {
	a.pipe, a.moreArgs = " >/tmp/proof && ("+script+") && cat /tmp/proof", `,"timeout":500`
	outside := a.timing("/bin/bash", "-c", "cd ~/project && "+script)
	return interleave(runs, func() (float64, error) { return firstRound(a) }, outside)
}

// goBuild compiles a program and the part of the standard library that it needs, with an empty cache in the project.
func goBuild(b *bench) ([]result, error) {
	a, err := b.sporeInProject(0)
	if err != nil {
		return nil, err
	}
	const program = "package main\n\nimport (\n\t\"encoding/json\"\n\t\"os\"\n)\n\nfunc main() { json.NewEncoder(os.Stdout).Encode(os.Args) }\n"
	if err := errors.Join(a.writeFile("project/go.mod", "module example.com/hello\n"), a.writeFile("project/main.go", program)); err != nil {
		return nil, err
	}
	m, err := a.insideAndOutside(min(b.runs, 5), "PATH=$PATH:/usr/local/go/bin GOCACHE=$PWD/build/cache go build -o build/hello && rm -r build")
	if err != nil {
		return nil, err
	}
	return []result{{"go build, with an empty cache", "ms", m[0], "outside", m[1], within(1.1)}}, nil
}

// unpackAndRemove is the worst case, since it does little but make the calls that are supervised.
func unpackAndRemove(b *bench) ([]result, error) {
	a, err := b.sporeInProject(0)
	if err == nil {
		err = a.writeTree("work/tree", 10_000)
	}
	if err == nil {
		err = a.runAll([]string{"/bin/tar", "-cf", "../project/tree.tar", "tree"})
	}
	if err != nil {
		return nil, err
	}
	m, err := a.insideAndOutside(b.runs, "tar -xf tree.tar --no-same-owner --no-same-permissions && rm -r tree")
	if err != nil {
		return nil, err
	}
	return []result{{"unpack and remove 10,000 files", "ms", m[0], "outside", m[1], within(2.5)}}, nil
}

func sourcePath(i int) string {
	return filepath.Join(fmt.Sprint("package", i/1000), fmt.Sprint("module", i/20), fmt.Sprint("file", i, ".c"))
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
		err = a.writeFile(filepath.Join(dir, sourcePath(i)), strings.Repeat(fmt.Sprintf("%9d\n", i), 100))
	}
	return err
}
