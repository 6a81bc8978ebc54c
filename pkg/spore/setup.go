package spore

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/config/definition"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/sandbox"
)

// Asker is a person at a terminal.
type Asker interface {
	// Ask returns offered for an empty answer.
	Ask(question, offered string) (string, error)
	AskSecret(question string) (string, error)
	Say(text string)
}

// SetupOptions are answers given in advance.
type SetupOptions struct {
	Home, Provider, Model, SpendPerDay string
	// Key is stored for the model's provider.
	Key string
	// First names the spore to make if there is none; empty makes none.
	First string
	// Timer enables and starts the service that ticks.
	Timer bool
	// Asker is asked what neither these options nor the configuration settle. Without one, defaults stand.
	Asker Asker
	// SignIn, if set, adds ChatGPT to the providers that are offered, and is called if that is chosen before it has been added.
	SignIn func() error
}

// SetUp is how a machine stands after Setup.
type SetUp struct {
	Home  string `json:"home"`
	Model string `json:"model"`
	// Made is the first spore, if this run made it.
	Made *Defined `json:"made,omitempty"`
	Diagnosis
}

// Setup is the first run. Each step looks before it acts, so running it again is a check.
// Every answer is in and checked before anything is written, but for a sign-in.
func (h *Host) Setup(ctx context.Context, options SetupOptions) (SetUp, error) {
	s := setup{Host: h, SetupOptions: options}
	configured, err := h.configuredModel()
	if err != nil {
		return SetUp{}, err
	}
	s.firstRun = configured == ""
	if options.First != "" {
		if err := workspace.CheckName(options.First); err != nil {
			return SetUp{}, err
		}
	}
	s.checkMachine(ctx)
	for _, step := range []func() error{s.chooseHome, s.chooseModel, s.chooseKey, s.chooseSpend, s.store} {
		if err := step(); err != nil {
			return SetUp{}, err
		}
	}
	done := SetUp{Home: h.Config.Home, Model: s.Model}
	existing, err := workspace.List(h.Config.Home)
	if err != nil {
		return done, err
	}
	if len(existing) == 0 && options.First != "" {
		made, err := h.Define(options.First, DefineOptions{})
		if err != nil {
			return done, err
		}
		done.Made = &made
	}
	timerErr := s.startClock()
	done.Diagnosis = h.Doctor(ctx)
	switch {
	case timerErr != nil:
		done.flag("timer", Warn, timerErr)
	case s.timerWarning != nil:
		done.flag("timer", Warn, s.timerWarning)
	case s.Timer:
		done.pass("timer", "enabled and started")
	}
	return done, nil
}

type setup struct {
	*Host
	SetupOptions
	firstRun     bool
	keyVariable  string
	timerWarning *Error
}

// settle checks an answer given in advance, or else asks until one passes.
func (s *setup) settle(answer *string, ask bool, question, offered string, check func(string) error) (err error) {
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

// checkMachine tells a person at once, before they fetch a key for a machine that cannot run turns.
func (s *setup) checkMachine(ctx context.Context) {
	if s.Asker == nil || !s.firstRun || !s.Config.Contain {
		return
	}
	if failure := sandbox.Probe(ctx, sandbox.Contained).Failure; failure != nil {
		s.Asker.Say("No turn can run here yet: " + failure.Error())
	}
}

func (s *setup) chooseHome() error {
	_, missing := os.Stat(s.Config.Home)
	return s.settle(&s.Home, s.firstRun && missing != nil, "Where should spores live?", s.Config.Home,
		func(dir string) error { return s.Config.Check("home", dir) })
}

func (s *setup) chooseModel() error {
	current, _ := s.DefaultModel()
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
	err := s.settle(&s.Provider, s.firstRun && s.Model == "", fmt.Sprintf("Which provider (%s)?", strings.Join(names, ", ")),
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
		chosen, err = s.typedModel(model)
		return err
	}
	if err := s.settle(&s.Model, s.firstRun || offered != current, "Which model should new spores run on?", offered, check); err != nil {
		return err
	}
	if s.Model = cmp.Or(chosen, offered); s.Model == "" {
		return fault.New(NoModel, "no model is set").Hint("give --model PROVIDER/ID, or run spore setup in a terminal")
	}
	return nil
}

func (s *setup) signIn() error {
	if err := s.SignIn(); err != nil {
		return err
	}
	fresh, err := loadConfig()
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
	const none = "none"
	err := s.settle(&s.SpendPerDay, s.firstRun && s.Config.SpendPerDay == 0, "How many dollars may all your spores spend in a day?", none,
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
	for _, setting := range [][2]string{{"home", s.Home}, {"spendPerDay", s.SpendPerDay}, {modelKey, s.Model}} {
		if current, _ := s.ConfigGet(setting[0]); setting[1] != "" && current != setting[1] {
			if err := s.ConfigSet(setting[0], setting[1]); err != nil {
				return err
			}
		}
	}
	return nil
}
