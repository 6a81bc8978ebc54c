package main

import (
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const (
	// A Go heap takes its first few megabytes before it collects at all, so a short run cannot tell a leak.
	leastSamples = 200
	// Growth, from the run's second quarter to its last, that is only the collector's noise.
	noiseKiB = 1024
)

// server has a sample from the rest after each burst.
type server struct {
	name                 string
	pid                  int
	descriptors, anonKiB []int
}

func (w *world) measure() {
	for _, s := range w.servers {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.pid))
		_, rest, alive := strings.Cut(string(status), "\nRssAnon:")
		if err != nil || !alive {
			log.Fatalf("FAILED: %s has ended", s.name)
		}
		var kib int
		must(fmt.Sscan(rest, &kib))
		s.anonKiB = append(s.anonKiB, kib)
		s.descriptors = append(s.descriptors, len(must(os.ReadDir(fmt.Sprintf("/proc/%d/fd", s.pid)))))
	}
}

func (w *world) figures() string {
	var lines []string
	for _, s := range w.servers {
		last := len(s.anonKiB) - 1
		lines = append(lines, fmt.Sprintf("%s %d KiB, %d open", s.name, s.anonKiB[last], s.descriptors[last]))
	}
	slices.Sort(lines)
	return strings.Join(lines, "; ")
}

// quarter returns the median of the nth quarter of the samples, counting from 0.
func quarter(samples []int, n int) int {
	from := n * len(samples) / 4
	part := slices.Sorted(slices.Values(samples[from:max(from+1, (n+1)*len(samples)/4)]))
	return part[len(part)/2]
}

func (s *server) judge() {
	early, late := quarter(s.anonKiB, 1), quarter(s.anonKiB, 3)
	fmt.Printf("%s, anonymous KiB by quarter: %d %d %d %d\n", s.name, quarter(s.anonKiB, 0), early, quarter(s.anonKiB, 2), late)
	if len(s.anonKiB) < leastSamples {
		fmt.Printf("  not judged: %d bursts are fewer than %d\n", len(s.anonKiB), leastSamples)
	} else if late > early+noiseKiB {
		fail("%s grew from %d KiB to %d", s.name, early, late)
	}
	// What was leaked is in every later sample, unlike what a server has open for a moment.
	half := len(s.descriptors) / 2
	if before, after := slices.Max(s.descriptors[:half]), slices.Min(s.descriptors[len(s.descriptors)*9/10:]); after > before {
		fail("%s went from %d descriptors to %d", s.name, before, after)
	}
}

// finish ends the servers, and looks for what is left.
func (w *world) finish() {
	w.audit()
	for pid, s := range w.servers {
		s.judge()
		_ = syscall.Kill(pid, syscall.SIGTERM) // a launcher may have gone with its server
	}
	clear(w.servers)
	w.settle()
	for _, table := range []string{"/proc/self/mountinfo", "/proc/net/unix"} {
		for line := range strings.Lines(string(must(os.ReadFile(table)))) {
			if strings.Contains(line, w.dir+"/") {
				fail("%s still has %s", table, line)
			}
		}
	}
	// The confined spore-api cannot unlink the socket that it was told to listen on; its next start does.
	check(os.RemoveAll("api.sock"))
	check(filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.Type()&fs.ModeSocket != 0 || temporary(path)) {
			fail("%s was left", path)
		}
		return err
	}))
}

// temporary knows $TMPDIR, and the hidden names under which spore drafts a file.
func temporary(path string) bool {
	name := filepath.Base(path)
	hidden := strings.HasPrefix(name, ".") && !slices.Contains([]string{".", ".ticked", ".serving", ".bell", ".seals"}, name)
	return filepath.Dir(path) == "tmp" || hidden || strings.HasPrefix(name, "draft-")
}
