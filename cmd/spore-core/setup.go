package main

import (
	"context"
	"os"
	"os/exec"
	"strings"

	"github.com/spore/spore/pkg/base/sibling"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/setup"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() {
	register("setup", machine, "Set spore up: choose a home, a provider, a model and a spend limit, and make a first spore.", &setupVerb{})
}

type setupVerb struct {
	Home        string `placeholder:"DIR" help:"Where spores live."`
	Provider    string `placeholder:"NAME" help:"The provider. New spores get its usual model."`
	Model       string `placeholder:"PROVIDER/ID" help:"The model that new spores run on."`
	KeyFile     string `placeholder:"FILE" help:"Store the provider's key from this file; - is stdin."`
	SpendPerDay string `placeholder:"USD" help:"What all your spores may spend in a day."`
	Spore       string `default:"main" placeholder:"NAME" help:"The first spore, made if there is none."`
	NoSpore     bool   `help:"Make no spore."`
	Tick        bool   `help:"Start the systemd timer that runs schedules."`
	Yes         bool   `short:"y" help:"Ask nothing, as when stdin is not a terminal."`
}

func (v *setupVerb) Run(flags *globals, host *spore.Host) (err error) {
	options := setup.Options{Home: v.Home, Provider: v.Provider, Model: v.Model, SpendPerDay: v.SpendPerDay, Timer: v.Tick}
	if !v.NoSpore {
		options.First = v.Spore
	}
	if !v.Yes && !flags.JSON && cli.IsTerminal(os.Stdin) {
		options.Asker, options.SignIn = cli.Asker{}, signIn
	}
	if v.KeyFile != "" {
		if options.Key, err = readKey(v.KeyFile); err != nil {
			return err
		}
	}
	done, err := setup.Run(context.Background(), host, options)
	if err != nil {
		return err
	}
	err = reportDiagnosis(flags, done.Diagnosis, done)
	if done.Made != nil && !flags.JSON {
		printLine("\nmade %s in %s; try: spore send %s \"what can you do here?\"", done.Made.Name, done.Made.Dir, done.Made.Name)
	}
	return err
}

func signIn() error {
	path, err := sibling.Path("spore-login")
	if err != nil {
		return err
	}
	login := exec.Command(path)
	login.Stdin, login.Stdout, login.Stderr = os.Stdin, os.Stderr, os.Stderr
	if login.Run() != nil {
		return fault.New(fault.Denied, "there is no sign-in").Hint("try again, or choose another provider")
	}
	return nil
}

func readKey(path string) (string, error) {
	name, data, err := readArgument(path, 16*units.KB)
	if err != nil {
		return "", err
	}
	text, err := textfile.Text(fault.Usage, name, data)
	key := strings.TrimSpace(text)
	if err == nil && key == "" {
		err = fault.New(fault.Usage, "%s holds no key", name)
	}
	return key, err
}
