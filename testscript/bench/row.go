package main

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spore/spore/testscript/peers"
)

// A row is a piece of work to measure, with one result for each of its targets.
type row struct {
	name    string
	needs   []peers.Package
	measure func(*bench) ([]result, error)
}

var rows []row

func register(r ...row) { rows = append(rows, r...) }

func chooseRows(list string) ([]row, error) {
	if list == "" {
		return rows, nil
	}
	var known []string
	for _, r := range rows {
		known = append(known, r.name)
	}
	var chosen []row
	for _, name := range strings.Fields(strings.ReplaceAll(list, ",", " ")) {
		// A group's name stands for all of GROUP/ROW.
		named := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.name != name && path.Dir(r.name) != name })
		if len(named) == 0 {
			return nil, fmt.Errorf("no row is named %q; there are %s", name, strings.Join(known, ", "))
		}
		chosen = append(chosen, named...)
	}
	return chosen, nil
}

// A result sets spore's figure against another. Less is always better.
type result struct {
	work, unit string
	ours       float64
	other      string // who or what theirs belongs to, if there is one
	theirs     float64
	target     target
}

// A target says what it asks, and judges a pair of figures.
type target struct {
	text string
	met  func(ours, theirs float64) bool
}

func timesLess(n float64) target {
	return target{fmt.Sprintf("%g× less", n), func(ours, theirs float64) bool { return ours*n <= theirs }}
}

func within(n float64) target {
	return target{fmt.Sprintf("within %g×", n), func(ours, theirs float64) bool { return ours <= theirs*n }}
}

func atMostMore(n float64) target {
	return target{fmt.Sprintf("at most +%g", n), func(ours, theirs float64) bool { return ours <= theirs+n }}
}

func under(n float64) target {
	return target{fmt.Sprintf("under %g", n), func(ours, _ float64) bool { return ours < n }}
}

const columns = "%-8s  %-36s  %11s  %-21s  %-11s  %-12s  %s\n"

var printHeader = sync.OnceFunc(func() { fmt.Printf(columns, "ROW", "WORK", "SPORE", "AGAINST", "RATIO", "TARGET", "") })

func (r result) print(name string) {
	printHeader()
	var against, ratio, verdict string
	if r.other != "" {
		against = fmt.Sprintf("%s %.1f %s", r.other, r.theirs, r.unit)
		if ratio = fmt.Sprintf("%.2f× more", r.ours/r.theirs); r.ours < r.theirs {
			ratio = fmt.Sprintf("%.2f× less", r.theirs/r.ours)
		}
	}
	if r.target.met != nil {
		if verdict = "MISSED"; r.target.met(r.ours, r.theirs) {
			verdict = "met"
		}
	}
	fmt.Printf(columns, name, r.work, fmt.Sprintf("%.1f %s", r.ours, r.unit), against, ratio, r.target.text, verdict)
}

// A sample takes one measurement.
type sample func() (float64, error)

// interleave returns the median of each sample, after a pass to warm up. The order rotates, so
// that neither a drift in the machine nor what ran just before favours one of them.
func interleave(runs int, samples ...sample) ([]float64, error) {
	taken := make([][]float64, len(samples))
	for pass := range runs + 1 {
		for step := range samples {
			i := (pass + step) % len(samples)
			value, err := samples[i]()
			if err == nil {
				err = settle()
			}
			if err != nil {
				return nil, err
			}
			if pass > 0 {
				taken[i] = append(taken[i], value)
			}
		}
	}
	medians := make([]float64, len(samples))
	for i, values := range taken {
		slices.Sort(values)
		medians[i] = (values[runs/2] + values[(runs-1)/2]) / 2
	}
	return medians, nil
}

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
