package main

import (
	"fmt"
	"path/filepath"
)

func init() { register(row{"tick", nil, tickMany}) }

// tickMany gives each spore a turn on record, and a schedule that is never due during the run.
func tickMany(b *bench) ([]result, error) {
	const spores = 1000
	a, err := b.spore()
	if err == nil {
		err = a.takeTurns(spores)
	}
	if err == nil {
		err = a.writeFile("work/leap.cmk", "---\nwhen: 30 4 29 2 *\ntz: Europe/Paris\n---\nReport.\n")
	}
	for i := 1; i <= spores && err == nil; i++ {
		err = a.runAll(b.verb("schedule", "set", fmt.Sprint("s", i), "leap", "leap.cmk"))
	}
	if err != nil {
		return nil, err
	}
	m, err := interleave(b.runs, func() (float64, error) {
		said, wall, err := execute(a.command(filepath.Join(b.bin, "spore-tick")))
		if err == nil && said != "" {
			err = fmt.Errorf("something was due: %s", said)
		}
		return millis(wall), err
	})
	if err != nil {
		return nil, err
	}
	return []result{{work: "a tick over 1,000 spores, each with a schedule", unit: "ms", ours: m[0], target: under(100)}}, nil
}
