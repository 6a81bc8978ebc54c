package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spore/spore/pkg/base/plain"
)

// An input is one thing that can grow, with the probes that meet it. The survey runs them once
// at each size, in order, so a probe may rely on what an earlier one did.
type input struct {
	name, unit   string
	small, large int
	// fields are added to the definition of the spore named one.
	fields string
	make   func(s site, n int) error
	probes []probe
}

// A probe is a line of shell, in which $N is the size of the input.
type probe struct {
	// first prepares. during does so too, but leaves a turn running, whose CPU and memory then count.
	first, during, run string
	// want must be in what run prints, or what then does afterwards, unmeasured.
	want, then string
	// refused, if set, is what the large input must be turned down with.
	refused string
}

// label is run without the variable that it may begin by setting.
func (p probe) label() string {
	if _, rest, _ := strings.Cut(p.run, "; "); strings.HasPrefix(p.run, "export ") {
		return rest
	}
	return p.run
}

// cost is what a line used, with all that it started. rss is the peak of the largest process, in bytes.
type cost struct {
	wall, cpu time.Duration
	rss       int64
}

func init() {
	for _, in := range inputs {
		register(row{"survey/" + in.name, nil, in.survey})
	}
}

const surveyColumns = "%-52s %8s %8s   %8s %8s   %7s %7s  %s\n"

var printSurveyHeader = sync.OnceFunc(func() {
	fmt.Printf(surveyColumns, "", "WALL ms", "", "CPU ms", "", "RSS MiB", "", "")
	fmt.Printf(surveyColumns, "", "small", "large", "small", "large", "small", "large", "")
})

func (in input) survey(b *bench) ([]result, error) {
	small, err := b.newSite(in, in.small)
	if err != nil {
		return nil, err
	}
	large, err := b.newSite(in, in.large)
	if err != nil {
		return nil, err
	}
	printSurveyHeader()
	fmt.Printf("%s: %d and %d %s\n", strings.ToUpper(in.name), in.small, in.large, in.unit)
	var failures error
	for _, p := range in.probes {
		less, lessErr := small.probe(p, "")
		more, moreErr := large.probe(p, p.refused)
		note := ""
		if err := errors.Join(lessErr, moreErr); err != nil {
			note, failures = "FAILED", errors.Join(failures, fmt.Errorf("%s: %w", p.run, err))
		} else if p.refused != "" {
			note = "refused"
		}
		whole := func(d time.Duration) string { return fmt.Sprintf("%.0f", millis(d)) }
		fmt.Printf(surveyColumns, "  "+plain.Line(p.label(), 50), whole(less.wall), whole(more.wall), whole(less.cpu), whole(more.cpu),
			fmt.Sprint(less.rss>>20), fmt.Sprint(more.rss>>20), note)
	}
	return nil, failures
}

// probe measures a line, and checks that it did its work or, given a refusal, met that.
func (s site) probe(p probe, refusal string) (cost, error) {
	if _, err := s.shell(p.first); err != nil {
		return cost{}, err
	}
	if _, _, err := execute(s.command("/bin/sh", "-ec", p.during)); err != nil {
		return cost{}, err
	}
	used, succeeded, err := s.meter(p.run)
	if err != nil {
		return used, err
	}
	printed, err := os.ReadFile(filepath.Join(s.home, "printed"))
	want := strings.ReplaceAll(p.want, "$N", strconv.Itoa(s.size))
	if refusal != "" {
		want = refusal
	} else if p.then != "" && succeeded {
		var text string
		text, err = s.shell(p.then)
		printed = []byte(text)
	}
	if err == nil && (succeeded != (refusal == "") || !bytes.Contains(printed, []byte(want))) {
		err = fmt.Errorf("at %d it did not give %q (success: %t), but %q", s.size, want, succeeded, plain.Tail(string(printed), 400))
	}
	return used, err
}

// meter has the line orphaned, so that this process adopts it like the runners that it starts. A child
// of our own would not do: the kernel counts the memory of the process that forked it toward its peak.
func (s site) meter(line string) (used cost, succeeded bool, err error) {
	var status string
	status, used.wall, err = execute(s.command("/bin/sh", "-c", `( (eval "$1") >"$HOME/printed" 2>&1; echo $? ) &`, "sh", line))
	err = errors.Join(err, reap(func(u *syscall.Rusage) {
		used.cpu += time.Duration(u.Utime.Nano() + u.Stime.Nano())
		used.rss = max(used.rss, u.Maxrss<<10)
	}))
	return used, status == "0\n", err
}
