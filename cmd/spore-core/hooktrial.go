package main

import (
	"context"
	"strings"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/base/units"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/operate/hook"
	"github.com/spore/spore/pkg/operate/webhook"
	"github.com/spore/spore/pkg/spore"
	"github.com/spore/spore/pkg/ui/cli"
)

type hookTest struct {
	hookName
	Payload string   `arg:"" help:"A file with the body, or - for stdin."`
	Event   string   `help:"The event's name, for a preset such as github."`
	Header  []string `short:"H" sep:"none" placeholder:"'NAME: VALUE'" help:"A header of the request."`
	Send    bool     `help:"Then send it to the spore, without a router's delay."`
}

func (v *hookTest) Run(flags *globals, host *spore.Host) error {
	k, err := webhook.Find(host, v.Hook)
	if err != nil {
		return err
	}
	request := hook.Request{Headers: map[string]string{}}
	for _, header := range v.Header {
		name, value, ok := strings.Cut(header, ":")
		if !ok {
			return fault.New(fault.Usage, "%.80q is not a header", header).Hint("write 'Name: value'")
		}
		request.Headers[strings.ToLower(strings.TrimSpace(name))] = strings.TrimSpace(value)
	}
	if _, request.Body, err = readArgument(v.Payload, hook.LargestBody); err != nil {
		return err
	}
	trials, err := webhook.Try(context.Background(), host, k, request, v.Event, v.Send)
	if err != nil {
		return err
	}
	if flags.JSON {
		return cli.JSON(trials)
	}
	for _, trial := range trials {
		printLine("%s: %s", trial.Spore, plain.Line(describeTrial(trial), 1000))
	}
	return nil
}

func describeTrial(trial webhook.Trial) string {
	verdict := "would be delivered at once"
	switch route := trial.Route; {
	case trial.Filtered != "":
		return "filtered: " + trial.Filtered
	case trial.Receipt != "":
		verdict = string(trial.Receipt)
	case route != nil && route.Wait > 0:
		verdict = "would wait " + units.FormatDuration(route.Wait)
	}
	if trial.RouterError != "" {
		return verdict + "; the router failed: " + trial.RouterError
	}
	if trial.Route != nil && trial.Route.Summary != "" {
		return verdict + "; the router says: " + trial.Route.Summary
	}
	return verdict
}
