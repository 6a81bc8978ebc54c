package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/spore/spore/testscript/mockprovider"
	"github.com/spore/spore/testscript/peers"
)

func init() {
	register(
		comparison{name: "turn", work: "what a turn adds to the model's time", unit: "ms", take: addedTime, tls: true, codex: timesLess(10)}.row(),
		comparison{name: "run", work: "the same, by spore run", unit: "ms", take: addedTime, tls: true, ours: (*bench).sporeRun}.row(),
		comparison{name: "round", work: "one more shell round", unit: "ms", take: hostedRound, tls: true, codex: timesLess(20), pi: timesLess(4)}.row(),
		comparison{name: "round/instant", work: "the same, if the model answers at once", unit: "ms", take: extraRound}.row(),
		row{"shell", nil, bareShell},
		comparison{name: "parallel", work: "32 turns, 8 at a time", unit: "ms", take: manyTurns, codex: timesLess(5), slow: true}.row(),
		comparison{name: "memory", work: "memory of a turn, summed RSS", unit: "MiB", take: peakMemory(func() (float64, error) { return residentMiB("") }), tls: true, codex: timesLess(3)}.row(),
		comparison{name: "pss", work: "the same, with shared pages counted once", unit: "MiB", take: peakMemory(proportionalMiB), tls: true, slow: true}.row(),
		comparison{name: "prompt", work: "system prompt and tool schemas", unit: "KB", take: promptSize, codex: under(5.6), slow: true}.row(),
		row{"sandbox", []peers.Package{peers.Bubblewrap}, sandboxStart},
	)
}

// A comparison takes the same measurement of spore, codex and pi.
type comparison struct {
	name, work, unit string
	take             func(*agent) (float64, error)
	codex, pi        target
	// ours, if set, replaces the usual spore.
	ours func(*bench) (*agent, error)
	// slow takes a fifth of the runs.
	slow bool
	tls  bool
}

func (c comparison) row() row {
	return row{c.name, []peers.Package{peers.Codex, peers.Pi, peers.Node}, c.measure}
}

func (c comparison) measure(b *bench) ([]result, error) {
	if c.ours == nil {
		c.ours = (*bench).spore
	}
	if c.tls {
		if err := b.useTLS(); err != nil {
			return nil, err
		}
	}
	var samples []sample
	for _, start := range []func(*bench) (*agent, error){c.ours, (*bench).codex, (*bench).pi} {
		a, err := start(b)
		if err != nil {
			return nil, err
		}
		samples = append(samples, func() (float64, error) { return c.take(a) })
	}
	runs := b.runs
	if c.slow {
		runs = (runs + 4) / 5
	}
	m, err := interleave(runs, samples...)
	if err != nil {
		return nil, err
	}
	return []result{{c.work, c.unit, m[0], "codex", m[1], c.codex}, {c.work, c.unit, m[0], "pi", m[2], c.pi}}, nil
}

func (b *bench) sporeRun() (*agent, error) {
	a, err := b.spore()
	if err == nil {
		a.prepare = always(b.verb("run", "--model", "lab/m1")...)
	}
	return a, err
}

func turnTime(a *agent) (float64, error) {
	var j job
	err := a.turn(&j)
	return millis(j.wall), err
}

func extraRound(a *agent) (float64, error) {
	j := job{rounds: 10}
	if err := a.turn(&j); err != nil {
		return 0, err
	}
	return millis(j.roundTime()), nil
}

// bareShell sets a round against the part of it that no runtime can save.
func bareShell(b *bench) ([]result, error) {
	a, err := b.spore()
	if err != nil {
		return nil, err
	}
	m, err := interleave(b.runs, func() (float64, error) { return extraRound(a) }, a.timing("/bin/bash", "-c", fmt.Sprintf(echoCommand, 0)))
	if err != nil {
		return nil, err
	}
	return []result{{"a round, beside its command alone", "ms", m[0], "bash", m[1], target{}}}, nil
}

func manyTurns(a *agent) (float64, error) {
	jobs := make([]job, 32)
	for i := range jobs {
		if err := a.assign(&jobs[i]); err != nil {
			return 0, err
		}
	}
	var group errgroup.Group
	group.SetLimit(8)
	start := time.Now()
	for i := range jobs {
		group.Go(func() error { return a.run(&jobs[i]) })
	}
	err := group.Wait()
	return millis(time.Since(start)), err
}

// peakMemory is the most that all of an agent's processes hold while they wait for the model, in a turn with one round.
func peakMemory(sum func() (float64, error)) func(*agent) (float64, error) {
	return func(a *agent) (peak float64, failure error) {
		err := a.turn(&job{rounds: 1, observe: func(*mockprovider.Request) {
			held, err := sum()
			peak, failure = max(peak, held), errors.Join(failure, err)
		}})
		return peak, errors.Join(err, failure)
	}
}

// promptSize is the whole first request, since agents put their instructions in different parts of it.
func promptSize(a *agent) (float64, error) {
	var size int
	err := a.turn(&job{observe: func(r *mockprovider.Request) { size = len(r.Body) }})
	return float64(size) / 1000, err
}

func (a *agent) timing(args ...string) sample {
	return func() (float64, error) {
		_, wall, err := execute(a.command(args...))
		return millis(wall), err
	}
}

func sandboxStart(b *bench) ([]result, error) {
	a, err := b.newAgent("sandbox")
	if err != nil {
		return nil, err
	}
	m, err := interleave(5*b.runs,
		a.timing(filepath.Join(b.bin, "spore-confine"), "--rw", ".", "--", "/bin/true"),
		a.timing(peers.Bubblewrap.Path(b.peers, "bin/bwrap"), "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "/bin/true"),
	)
	if err != nil {
		return nil, err
	}
	return []result{{"/bin/true in the sandbox", "ms", m[0], "bubblewrap", m[1], within(2)}}, nil
}
