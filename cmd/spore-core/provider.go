package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/settings"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

func init() {
	register("provider", machine, "List and add model providers, and set prices.", &providerVerb{})
}

type providerVerb struct {
	Ls      providerLs      `cmd:"" default:"1" help:"List the providers, and which have a key."`
	Add     providerAdd     `cmd:"" help:"Add a provider, or change a built-in one."`
	Test    providerTest    `cmd:"" help:"Give a model one small task with a tool, and say what works."`
	Rm      providerRm      `cmd:"" help:"Remove an added provider and its prices."`
	Login   providerLogin   `cmd:"" help:"Sign in to a subscription, in place of a key."`
	Logout  providerLogout  `cmd:"" help:"End that sign-in."`
	Price   providerPrice   `cmd:"" help:"Show or set what a model costs, in dollars per million tokens."`
	Refresh providerRefresh `cmd:"" help:"Fetch today's prices and limits of models."`
}

type providerRefresh struct{}

func (providerRefresh) Run(flags *globals) error { return execSibling("spore-prices", flags) }

type providerLs struct{}

func (providerLs) Run(flags *globals, host *spore.Host) error {
	if flags.JSON {
		return cli.JSON(settings.Providers(host.Config))
	}
	table := uncutTable("PROVIDER", "API", "KEY", "URL")
	for _, p := range settings.Providers(host.Config) {
		table.Add(p.Name, string(p.API), keyState(p), p.URL)
	}
	return table.Print(os.Stdout)
}

func keyState(p settings.ProviderStatus) string {
	switch {
	case p.KeyFrom == "command":
		return "from a command"
	case p.KeyFrom == "aws":
		return "in AWS_ACCESS_KEY_ID"
	case p.HasKey:
		return "in " + p.KeyVariable
	case p.Name == config.PlanProvider:
		return "by sign-in"
	case p.Ready:
		return "none needed"
	}
	return "needs " + p.KeyVariable
}

type providerAdd struct {
	Provider   string   `arg:"" help:"The name that its models start with."`
	API        string   `name:"api" placeholder:"API" help:"The API that it speaks: chat, responses or messages."`
	URL        string   `name:"url" placeholder:"URL" help:"Its base address, such as http://127.0.0.1:8080/v1."`
	Free       bool     `help:"The provider's models cost nothing, and it needs no key."`
	Version    string   `name:"api-version" placeholder:"DATE" help:"Azure's api-version, or the anthropic-version of a messages server."`
	Header     []string `placeholder:"'NAME: VALUE'" sep:"none" help:"A header for every request; repeatable. The value may name variables."`
	KeyCommand string   `placeholder:"COMMAND" help:"A shell command that prints its key. It runs outside the sandbox."`
}

func (v *providerAdd) Run(flags *globals, host *spore.Host) error {
	headers := map[string]string{}
	for _, line := range v.Header {
		name, value, parted := strings.Cut(line, ":")
		if _, twice := headers[name]; !parted || twice {
			return fault.New(fault.Usage, "--header takes NAME: VALUE, once for each name")
		}
		headers[name] = value
	}
	given := config.Provider{
		Name: v.Provider, API: protocol.API(v.API), URL: v.URL, Free: v.Free, Version: v.Version, Headers: headers, KeyCommand: v.KeyCommand,
	}
	old, _ := host.Config.Provider(v.Provider) // a new provider has no old settings
	if old.Added && v.URL == "" {
		given = old.With(given)
	}
	added, err := settings.AddProvider(host.Config, given)
	if err != nil {
		return err
	}
	if lost := old.AccessMissingFrom(given); len(lost) > 0 {
		cli.Notef("spore: --url resets the settings of %s, so it no longer has %s", v.Provider, strings.Join(lost, " or "))
	}
	return flags.outcome(added, "%s is at %s; key: %s", added.Name, added.URL, keyState(added))
}

type providerRm struct {
	Provider string `arg:"" help:"The provider. A built-in one goes back to how it was."`
}

func (v *providerRm) Run(flags *globals, host *spore.Host) error {
	if err := host.Config.RemoveProvider(v.Provider); err != nil {
		return err
	}
	return flags.removed(v.Provider)
}

type providerPrice struct {
	Model      string `arg:"" help:"PROVIDER/ID."`
	Input      string `placeholder:"USD" help:"Input tokens."`
	Output     string `placeholder:"USD" help:"Output tokens, reasoning included."`
	CacheRead  string `placeholder:"USD" help:"Tokens read from the cache; the default is --input."`
	CacheWrite string `placeholder:"USD" help:"Tokens written to the cache; the default is --input."`
	Window     string `placeholder:"TOKENS" help:"The size of its context, such as 128k."`
	MaxOutput  string `placeholder:"TOKENS" help:"The most tokens in one reply."`
	Rm         bool   `help:"Forget what was set, and go back to the built-in table."`
}

func (v *providerPrice) Run(flags *globals, host *spore.Host) error {
	model, err := config.AbsoluteModel(v.Model)
	if err != nil {
		return err
	}
	given, err := v.price()
	switch {
	case err != nil:
	case v.Rm && given != config.Price{}:
		err = fault.New(fault.Usage, "--rm cannot be used with another flag")
	case v.Rm:
		err = host.Config.RemovePrice(model)
	case given != config.Price{}:
		err = host.Config.SetPrice(model, given)
	}
	if err != nil {
		return err
	}
	p, err := host.Config.Price(model)
	if err != nil {
		return err
	}
	shown := map[string]any{"model": model, "input": p.Input.USD(), "output": p.Output.USD(), "cacheRead": p.CacheRead.USD(),
		"cacheWrite": p.CacheWrite.USD(), "window": p.Window, "maxOutput": p.MaxOutput, "unpriced": p.Unpriced}
	line := fmt.Sprintf("input %s, output %s, cache read %s, cache write %s per million tokens", p.Input, p.Output, p.CacheRead, p.CacheWrite)
	if p.Unpriced {
		line = "unpriced, so counted at " + line
	}
	if len(p.Tiers) > 0 {
		line += fmt.Sprintf(", and more above %d tokens", p.Tiers[0].Above)
	}
	if p.Window > 0 {
		line += fmt.Sprintf("; window %d", p.Window)
	}
	return flags.outcome(shown, "%s: %s", model, line)
}

func (v *providerPrice) price() (config.Price, error) {
	var refusal error
	check := func(flag string, err error) {
		if err != nil && refusal == nil {
			refusal = fault.New(fault.Usage, "--%s: %w", flag, err)
		}
	}
	rate := func(flag, text string) *money.Micros {
		if text == "" {
			return nil
		}
		amount, err := money.Parse(text)
		check(flag, err)
		return &amount
	}
	tokens := func(flag, text string) int64 {
		if text == "" {
			return 0
		}
		count, err := units.ParseCount(text)
		check(flag, err)
		return count
	}
	given := config.Price{Input: rate("input", v.Input), Output: rate("output", v.Output),
		CacheRead: rate("cache-read", v.CacheRead), CacheWrite: rate("cache-write", v.CacheWrite),
		Window: tokens("window", v.Window), MaxOutput: tokens("max-output", v.MaxOutput)}
	return given, refusal
}
