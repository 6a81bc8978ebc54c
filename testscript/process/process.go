// Package process lists the descendants of a process, for the tests and the benchmarks.
package process

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Process is a live process, as /proc showed it.
type Process struct{ PID, Parent int }

// Command returns the command line, with the program's directory left out. It is empty for a moment
// while the process starts a program, and while it exits but still holds its locks.
func (p Process) Command() string {
	raw, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", p.PID))
	if len(raw) == 0 {
		return ""
	}
	args := strings.Split(strings.TrimSuffix(string(raw), "\x00"), "\x00")
	args[0] = filepath.Base(args[0])
	return strings.Join(args, " ")
}

// RSS returns the bytes that it holds. The figure in /proc/PID/stat would be an estimate, and too low.
func (p Process) RSS() (int64, error) { return p.size("Rss") }

// PSS is RSS with each shared page divided among those that map it.
func (p Process) PSS() (int64, error) { return p.size("Pss") }

func (p Process) size(field string) (int64, error) {
	raw, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", p.PID))
	if err != nil {
		return 0, err
	}
	var kib int64
	_, rest, _ := strings.Cut(string(raw), "\n"+field+":")
	_, err = fmt.Sscan(rest, &kib)
	return kib << 10, err
}

// Descendants returns the live processes under root, parents first. A process that detaches
// stays among them only if root is a subreaper, or the first process of its PID namespace.
func Descendants(root int) ([]Process, error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	children := map[int][]Process{}
	for _, entry := range entries {
		if p, ok := read(entry.Name()); ok {
			children[p.Parent] = append(children[p.Parent], p)
		}
	}
	found := slices.Clone(children[root])
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].PID]...)
	}
	return found, nil
}

func read(name string) (Process, bool) {
	pid, err := strconv.Atoi(name)
	if err != nil {
		return Process{}, false
	}
	raw, err := os.ReadFile("/proc/" + name + "/stat")
	if err != nil {
		return Process{}, false
	}
	// The fields of proc_pid_stat(5), counted from the end of the name, which may hold anything.
	const state, parent, threads = 0, 1, 17
	stat := string(raw)
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	// A dying process shows as a zombie while its last threads still hold its locks.
	if len(fields) <= threads || fields[state] == "Z" && fields[threads] == "1" {
		return Process{}, false
	}
	ppid, _ := strconv.Atoi(fields[parent])
	return Process{PID: pid, Parent: ppid}, true
}
