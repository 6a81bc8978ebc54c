// Demo is make run: two confined turns over sample reports, on the best model at hand.
// All that it makes is in the directory that it is given.
package main

import (
	_ "embed"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spore/spore/testscript/trial"
)

//go:embed replies.script
var replies []byte

func main() {
	log.SetFlags(0)
	log.SetPrefix("demo: ")
	model := flag.String("model", "", "the model, as provider/id")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: demo [-model PROVIDER/ID] DIR")
	}
	if err := run(*model, flag.Arg(0)); err != nil {
		log.Fatal(err)
	}
}

func run(asked, dir string) error {
	t, err := trial.Start(dir)
	if err != nil {
		return err
	}
	model, why, err := chooseModel(asked)
	if err != nil {
		return err
	}
	if model == "" {
		script := filepath.Join(t.Dir, "replies.script")
		if err := os.WriteFile(script, replies, 0o600); err != nil {
			return err
		}
		model, why = "script/"+script, "The model's replies are scripted; the commands, the sandbox and the record are real.\n"+
			"For a real model, export a key such as ANTHROPIC_API_KEY, or OLLAMA_HOST, or LLAMA_ARG_PORT."
	}
	fmt.Printf("Model: %s\n%s\n", model, why)
	if err := t.Define("--model", model); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"send", trial.Name, "summarize the reports in data/"},
		{"send", trial.Name, "which of those should we act on first?"},
		{"ls"},
	} {
		if err := trial.Show(args...); err != nil {
			return err
		}
	}
	spore, err := exec.LookPath("spore")
	fmt.Printf("\nTo look at the record, or to carry on:\n  env %s %s\n", trial.Quote(t.Env()...), trial.Quote(spore, "log", trial.Name))
	return err
}
