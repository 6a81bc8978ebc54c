package main

import (
	"fmt"
	"path/filepath"

	"github.com/spore/spore/pkg/chat"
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
	a.shell = chat.Call{Name: "exec", Args: fmt.Sprintf(`{"command":%q}`, echoCommand)}
	// The model has a price, so that the ledger does its work, but one too low to reach a limit.
	return a, a.runAll(
		b.verb("provider", "add", "lab", "--api", "chat", "--url", a.url),
		b.verb("provider", "price", "lab/m1", "--input", "0.01", "--output", "0.01", "--window", "1000000"),
	)
}

// sporeWith sends every prompt to one spore, which has these fields in its definition.
func (b *bench) sporeWith(fields string) (*agent, error) {
	a, err := b.spore()
	if err != nil {
		return nil, err
	}
	if err := a.writeFile("work/one.cmk", "---\nname: one\nmodel: lab/m1\n"+fields+"\n---\nDo as you are asked.\n"); err != nil {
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
