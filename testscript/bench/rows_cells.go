package main

import (
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spore/spore/testscript/mockprovider"
	"github.com/spore/spore/testscript/peers"
)

func init() {
	register(row{"cells", []peers.Package{peers.Codex}, cellRate}, row{"waiting", nil, waitingCells}, row{"fanout", nil, manyCells})
}

const (
	mapperDefinition = `---
name: mapper
model: script/%s/parent.script
cell-models: [low=cells/m1]
tools: [read, wsexec]
rounds: [40, 45]
cost: [50, 60]
wall: [50m, 60m]
processes: 2048
ram: 16GB
---
Do as you are asked.
`
	mapperScript = `{"when": "map", "calls": [{"name": "wsexec", "args": {"command": %q, "timeout": 3000}}]}
{"when": "map", "text": "mapped"}`
	mapCommand = `ls -d data/parts/*/ | xargs -P %d -I{} "$SPORE_SPAWN" --precursor part --ws {} --prompt in.md --answer data/out.json >data/log`
	precursor  = "---\nname: part\nmodel: low\ntools: [%s]\nrounds: [5, 7]\ncost: [0.10, 0.15]\nwall: [2m, 3m]\non-wrap: discard\n---\nSummarize.\n"
)

// A fanout is one turn that maps a one-round cell over its parts with xargs.
type fanout struct {
	parts, width int
	tools        string
	// asked, if set, is called while the nth cell waits for its reply.
	asked func(n int)
}

// run times the turn, and checks that every cell asked the model and saved its answer.
func (f fanout) run(b *bench) (time.Duration, error) {
	a, err := b.newAgent("mapper")
	if err != nil {
		return 0, err
	}
	var requests atomic.Int64
	model := httptest.NewServer(&mockprovider.Server{Forget: true, Reply: func(*mockprovider.Request) mockprovider.Reply {
		if n := requests.Add(1); f.asked != nil {
			f.asked(int(n))
		}
		return mockprovider.Reply{Text: "short"}
	}})
	defer model.Close()
	err = errors.Join(
		a.writeFile("parent.script", fmt.Sprintf(mapperScript, fmt.Sprintf(mapCommand, f.width))),
		a.writeFile("work/mapper.cmk", fmt.Sprintf(mapperDefinition, a.home)),
		a.runAll(
			b.verb("provider", "add", "cells", "--api", "chat", "--url", model.URL+"/v1"),
			b.verb("provider", "price", "cells/m1", "--input", "0.01", "--output", "0.01"),
			b.verb("define", "mapper", "--definition", "mapper.cmk"),
		),
		a.writeFile(".spore/mapper/precursors/part.cmk", fmt.Sprintf(precursor, f.tools)))
	for part := 0; part < f.parts && err == nil; part++ {
		err = a.writeFile(fmt.Sprintf(".spore/mapper/data/parts/%d/in.md", part), "Some text.")
	}
	if err != nil {
		return 0, err
	}
	_, wall, err := execute(a.command(b.verb("send", "mapper", "map")...))
	log, _ := os.ReadFile(a.home + "/.spore/mapper/data/log")
	if saved := strings.Count(string(log), `"answer":"data/out.json"`); err == nil && (saved != f.parts || int(requests.Load()) != f.parts) {
		err = fmt.Errorf("%d cells made %d requests and saved %d answers", f.parts, requests.Load(), saved)
	}
	return wall, err
}

func cellRate(b *bench) ([]result, error) {
	const parts, codexTurns = 1000, 32
	codex, err := b.codex()
	if err != nil {
		return nil, err
	}
	each := func(tools string) sample {
		return func() (float64, error) {
			wall, err := fanout{parts: parts, width: 8, tools: tools}.run(b)
			return millis(wall) / parts, err
		}
	}
	m, err := interleave((b.runs+4)/5, each(""), each("read"), func() (float64, error) {
		wall, err := manyTurns(codex)
		return wall / codexTurns, err
	})
	if err != nil {
		return nil, err
	}
	return []result{
		{"each of 1,000 cells, 8 at a time", "ms", m[0], "codex", m[2], timesLess(8)},
		{"the same with a tool", "ms", m[1], "codex", m[2], timesLess(8)},
	}, nil
}

// waitingCells shares out all of the turn's processes, spore-spawn's too. The target is judged on PSS,
// since a sum of RSS counts a program's text once for each of its 200 processes.
func waitingCells(b *bench) (results []result, err error) {
	const parts = 200
	for _, kind := range [][2]string{{"each of 200 waiting cells", ""}, {"the same with a tool", "read"}} {
		var held, shared float64
		var failure error
		all := make(chan struct{})
		_, err := fanout{parts: parts, width: parts, tools: kind[1], asked: func(n int) {
			if n == parts {
				if held, failure = residentMiB(""); failure == nil {
					shared, failure = proportionalMiB()
				}
				close(all)
			}
			select {
			case <-all:
			case <-time.After(time.Minute):
			}
		}}.run(b)
		if err = errors.Join(err, failure, settle()); err != nil {
			return nil, err
		}
		results = append(results,
			result{work: kind[0] + ", PSS", unit: "MiB", ours: shared / parts, target: under(10)},
			result{work: kind[0] + ", RSS", unit: "MiB", ours: held / parts})
	}
	return results, nil
}

// manyCells sets the last thousand of 10,000 cells against the second.
func manyCells(b *bench) ([]result, error) {
	const parts, step = 10_000, 1000
	var mu sync.Mutex
	var failure error
	at, held := map[int]time.Time{}, map[int]float64{}
	_, err := fanout{parts: parts, width: 8, asked: func(n int) {
		if n%step == 0 {
			mu.Lock()
			defer mu.Unlock()
			size, err := residentMiB("spore __runner")
			at[n], held[n], failure = time.Now(), size, errors.Join(failure, err)
		}
	}}.run(b)
	if err = errors.Join(err, failure); err != nil {
		return nil, err
	}
	each := func(upTo int) float64 { return millis(at[upTo].Sub(at[upTo-step])) / step }
	return []result{
		{"a cell, near the 10,000th", "ms", each(parts), "2,000th", each(2 * step), within(1.25)},
		{"the runner's RSS at the 10,000th", "MiB", held[parts], "2,000th", held[2*step], within(1.25)},
	}, nil
}
