// Package setup takes a user through the first run.
package setup

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/base/names"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/clock"
	"github.com/spore/spore/pkg/operate/doctor"
	"github.com/spore/spore/pkg/operate/scaffold"
	"github.com/spore/spore/pkg/operate/service"
	"github.com/spore/spore/pkg/operate/settings"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/sandbox"
	"github.com/spore/spore/pkg/spore"
)

// offerTimer offers to start the timer. It comes last, because spore is usable without one.
func (s *setup) offerTimer() error {
	timer, err := service.Find(s.Config, service.Tick)
	if err != nil {
		return err
	}
	if !s.Timer && s.Asker != nil && s.firstRun && clock.Stopped(s.Config) != nil {
		if timer.Reachable() != nil {
			s.Asker.Say("Schedules need spore tick to run each minute. This machine has no systemd to run it; spore service crontab prints a line for cron.")
			return nil
		}
		answer, err := s.Asker.Ask("Start the timer that runs schedules?", "yes")
		if err != nil {
			return err
		}
		s.Timer = strings.HasPrefix(strings.ToLower(answer), "y")
	}
	if s.Timer {
		s.timerWarning, err = service.Enable(s.Config, service.Tick, service.EnableOptions{Now: true})
	}
	return err
}

// Asker is a person at a terminal.
type Asker interface {
	// Ask returns offered for an empty answer.
	Ask(question, offered string) (string, error)
	AskSecret(question string) (string, error)
	Say(text string)
}

// Options are answers given in advance.
type Options struct {
	Home, Provider, Model, SpendPerDay string
	// Key is stored for the model's provider.
	Key string
	// First names the spore to make if there is none; empty makes none.
	First string
	// Timer enables and starts the timer that runs spore tick.
	Timer bool
	// Asker is asked whatever these options and the configuration leave open. If it is nil, the defaults are used.
	Asker Asker
	// SignIn, if set, adds ChatGPT to the providers that are offered. It is called if the user picks ChatGPT and has not
	// signed in yet.
	SignIn func() error
}

// Result is the state of the machine after Run.
type Result struct {
	Home  string `json:"home"`
	Model string `json:"model"`
	// Made is the first spore, if this run made it.
	Made *scaffold.Defined `json:"made,omitempty"`
	doctor.Diagnosis
}

// Run sets a machine up. Each step skips what is already done, so running it again is only a check. Nothing is written until
// every answer is in and checked, except for a sign-in.
func Run(ctx context.Context, host *spore.Host, options Options) (Result, error) {
	s := setup{Host: host, Options: options}
	configured, err := scaffold.ConfiguredModel(host.Config)
	if err != nil {
		return Result{}, err
	}
	s.firstRun = configured == ""
	if options.First != "" {
		if err := names.Check(options.First); err != nil {
			return Result{}, err
		}
	}
	s.checkMachine(ctx)
	for _, step := range []func() error{s.chooseHome, s.chooseModel, s.chooseKey, s.chooseSpend, s.store} {
		if err := step(); err != nil {
			return Result{}, err
		}
	}
	done := Result{Home: host.Config.Home, Model: s.Model}
	existing, err := workspace.List(host.Config.Home)
	if err != nil {
		return done, err
	}
	if len(existing) == 0 && options.First != "" {
		made, err := host.Define(options.First, scaffold.Options{})
		if err != nil {
			return done, err
		}
		done.Made = &made
	}
	timerErr := s.offerTimer()
	done.Diagnosis = doctor.Check(ctx, host.Config)
	if s.Key != "" {
		done.Pass("new key", "stored as %s in %s", s.keyVariable, host.Config.EnvironmentPath())
	}
	switch {
	case timerErr != nil:
		done.Flag("timer", doctor.Warn, timerErr)
	case s.timerWarning != nil:
		done.Flag("timer", doctor.Warn, s.timerWarning)
	case s.Timer:
		done.Pass("timer", "enabled and started")
	}
	return done, nil
}

type setup struct {
	*spore.Host
	Options
	firstRun     bool
	keyVariable  string
	timerWarning *fault.Error
}

// resolve checks an answer given in advance, or else asks until one passes.
func (s *setup) resolve(answer *string, ask bool, question, offered string, check func(string) error) (err error) {
	if *answer != "" {
		return check(*answer)
	}
	for ask && s.Asker != nil {
		if *answer, err = s.Asker.Ask(question, offered); err != nil {
			return err
		}
		if err = check(*answer); err == nil {
			break
		}
		s.Asker.Say(err.Error())
	}
	return nil
}

// checkMachine warns at once if this machine cannot run turns, before the user goes to fetch a key.
func (s *setup) checkMachine(ctx context.Context) {
	if s.Asker == nil || !s.firstRun || !s.Config.Contain {
		return
	}
	if failure := sandbox.Probe(ctx, sandbox.Contained, s.Config.Home).Failure; failure != nil {
		s.Asker.Say("No turn can run here yet: " + failure.Error())
	}
}

func (s *setup) chooseHome() error {
	_, missing := os.Stat(s.Config.Home)
	return s.resolve(&s.Home, s.firstRun && missing != nil, "Where should spores live?", s.Config.Home,
		func(dir string) error { return s.Config.Check("home", dir) })
}

func (s *setup) chooseModel() error {
	current, _ := scaffold.DefaultModel(s.Config)
	currentProvider, _, _ := strings.Cut(current, "/")
	var names []string
	for _, provider := range s.Config.Providers() {
		names = append(names, provider.Name)
	}
	signsIn := s.SignIn != nil && !slices.Contains(names, config.PlanProvider)
	if signsIn {
		names = append(names, config.PlanProvider)
	}
	var provider config.Provider
	err := s.resolve(&s.Provider, s.firstRun && s.Model == "", fmt.Sprintf("Which provider (%s)?", strings.Join(names, ", ")),
		cmp.Or(currentProvider, names[0]), func(name string) (err error) {
			if signsIn && name == config.PlanProvider {
				if err := s.signIn(); err != nil {
					return err
				}
			}
			provider, err = s.Config.Provider(name)
			return err
		})
	if err != nil {
		return err
	}
	offered := current
	if s.Provider != "" && s.Provider != currentProvider {
		offered = provider.UsualModel()
	}
	var chosen string
	check := func(model string) (err error) {
		if named, _, _ := strings.Cut(model, "/"); s.Provider != "" && model != "" && named != s.Provider {
			if slices.Contains(names, named) && s.Provider != "openrouter" {
				return fault.New(fault.Usage, "%s is not a model of %s", model, s.Provider)
			}
			model = s.Provider + "/" + model
		}
		chosen, err = scaffold.CheckModel(s.Config, model)
		return err
	}
	if err := s.resolve(&s.Model, s.firstRun || offered != current, "Which model should new spores run on?", offered, check); err != nil {
		return err
	}
	if s.Model = cmp.Or(chosen, offered); s.Model == "" {
		return fault.New(fault.NoModel, "no model is set").Hint("give --model PROVIDER/ID, or run spore setup in a terminal")
	}
	return nil
}

func (s *setup) signIn() error {
	if err := s.SignIn(); err != nil {
		return err
	}
	fresh, err := spore.LoadConfig()
	if err == nil {
		s.Config = fresh
	}
	return err
}

func (s *setup) chooseKey() (err error) {
	name, _, _ := definition.SplitModel(s.Model)
	provider, unknown := s.Config.Provider(name)
	if unknown != nil && s.Key != "" {
		return fault.New(fault.Usage, "%s takes no key", s.Model)
	}
	if unknown != nil {
		return nil
	}
	s.keyVariable = provider.KeyNames()[0]
	switch found := s.Config.KeyName(provider); {
	case s.Key != "" || s.Asker == nil:
	case found == "" && provider.NeedsKey():
		s.Key, err = s.Asker.AskSecret(fmt.Sprintf("Paste your %s key, or press Enter to set %s later:", name, s.keyVariable))
	case found != "" && s.firstRun && !s.Config.Stored(found):
		var answer string
		answer, err = s.Asker.Ask(fmt.Sprintf("Store %s, so that turns started by a timer or a service find it?", found), "yes")
		if strings.HasPrefix(strings.ToLower(answer), "y") {
			s.Key = s.Config.Env(found)
		}
	}
	if s.Key = config.BareKey(s.Key); err == nil {
		err = config.CheckKey("the key", s.Key)
	}
	return err
}

func (s *setup) chooseSpend() error {
	const none, offered = "none", "5"
	err := s.resolve(&s.SpendPerDay, s.firstRun && s.Config.SpendPerDay == 0, "How many dollars may all your spores spend in a day (or none, for no limit)?", offered,
		func(amount string) error {
			if amount == none {
				return nil
			}
			return s.Config.Check("spendPerDay", amount)
		})
	if s.SpendPerDay == none {
		s.SpendPerDay = ""
	}
	return err
}

func (s *setup) store() error {
	if s.Key != "" {
		if err := s.Config.SetEnv(s.keyVariable, s.Key); err != nil {
			return err
		}
	}
	// The model goes last, since having one is what marks the first run as done.
	for _, setting := range [][2]string{{"home", s.Home}, {"spendPerDay", s.SpendPerDay}, {settings.ModelKey, s.Model}} {
		if current, _ := settings.Get(s.Config, setting[0]); setting[1] != "" && current != setting[1] {
			if err := settings.Set(s.Config, setting[0], setting[1]); err != nil {
				return err
			}
		}
	}
	return nil
}
