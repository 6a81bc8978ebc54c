package main

import (
	"fmt"
	"path/filepath"
)

// spore sends each prompt to a newly defined default spore, as the peers start a new conversation each time.
func (b *bench) spore() (*agent, error) {
	a, err := b.newAgent("spore")
	if err != nil {
		return nil, err
	}
	defined := 0
	a.prepare = func() ([]string, error) {
		defined++
		name := fmt.Sprint("s", defined)
		return b.verb("send", name), a.runAll(b.verb("define", name, "--model", "lab/m1"))
	}
	a.shell, a.shellArg = "exec", "command"
	// The model has a price, so that the ledger does its work, but one too low to reach a limit.
	return a, a.runAll(
		b.verb("provider", "add", "lab", "--api", "chat", "--url", a.url),
		b.verb("provider", "price", "lab/m1", "--input", "0.01", "--output", "0.01", "--window", "1000000"),
	)
}

const definition = `---
name: one
model: lab/m1
tools: [read, write, edit, exec, wsexec, ask, quiet]
rounds: [40, 45]
cost: [0.50, 0.75]
wall: [10m, 12m]
retain: 10
%s
---
Do as you are asked.
`

// sporeWith sends every prompt to one spore, which has these fields in its definition.
func (b *bench) sporeWith(fields string) (*agent, error) {
	a, err := b.spore()
	if err != nil {
		return nil, err
	}
	if err := a.writeFile("work/one.cmk", fmt.Sprintf(definition, fields)); err != nil {
		return nil, err
	}
	a.prepare = always(b.verb("send", "one")...)
	return a, a.runAll(b.verb("define", "one", "--definition", "one.cmk"))
}

func (b *bench) verb(args ...string) []string {
	return append([]string{filepath.Join(b.bin, "spore")}, args...)
}

func (a *agent) runAll(commands ...[]string) error {
	for _, args := range commands {
		if _, _, err := execute(a.command(args...)); err != nil {
			return err
		}
	}
	return nil
}
