// Package providertest finds out what works with a model, by giving it one small turn with a tool.
package providertest

import (
	"context"
	"fmt"
	"strings"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/spore"
)

// The cost limit is high enough for a model that has no price, and so counts at the highest known one.
const (
	definition = "---\nname: test\ntools: [write]\nrounds: [3, 4]\ncost: [0.5, 1]\nwall: [4m, 5m]\n---\nYou test a connection. Be brief.\n"
	task       = "Call the write tool once, with the path data/check.txt and the content ok. Then answer: done."
)

// Check is one thing that works or does not.
type Check struct {
	Name string `json:"name"`
	OK   bool   `json:"ok"`
	// Needed is false for a thing that spore can do without.
	Needed bool   `json:"needed"`
	Detail string `json:"detail"`
}

// Report is the outcome of a test. Spore names the run that has its record.
type Report struct {
	Model  string       `json:"model"`
	Spore  string       `json:"spore"`
	Checks []Check      `json:"checks"`
	Cost   money.Micros `json:"costMicros"`
}

// Passed reports whether the model can work as an agent.
func (r Report) Passed() bool {
	for _, check := range r.Checks {
		if check.Needed && !check.OK {
			return false
		}
	}
	return true
}

// Run tests a model or, given a provider's name, its usual one. An error means that no call was made.
func Run(ctx context.Context, host *spore.Host, model string) (Report, error) {
	if model != "" && !strings.Contains(model, "/") {
		provider, err := host.Config.Provider(model)
		if err != nil {
			return Report{}, err
		}
		if model = provider.UsualModel(); model == "" {
			return Report{}, fault.New(fault.Usage, "%s has no usual model", provider.Name).Hint("name one, as %s/ID", provider.Name)
		}
	}
	var report Report
	var seen evidence
	result, err := host.Run(ctx, spore.RunOptions{Model: model, Definition: []byte(definition)}, spore.Message{Text: task},
		spore.Observer{Sent: func(sent spore.Sent) { report.Spore = sent.Spore }, Event: seen.note})
	if err != nil {
		return report, err
	}
	turn := result.Turn
	report.Model, report.Cost = turn.Model, turn.TreeMicros
	price, err := host.Config.Price(turn.Model)
	why := strings.TrimSpace(fmt.Sprintf("%s %s", turn.Error, turn.Detail))
	add := func(name string, ok, needed bool, yes, no string) bool {
		report.Checks = append(report.Checks, Check{name, ok, needed, map[bool]string{true: yes, false: no}[ok]})
		return ok
	}
	answered := turn.StopReason == event.Answer
	if !add("reply", seen.calls > 0 || answered || seen.reported > 0, true, "the address, the key and the model's name are accepted", why) {
		return report, err
	}
	if add("tool call", seen.written, true, "the model called a tool", strings.TrimSuffix("the model made no valid call; "+why, "; ")) {
		add("tool result", answered, true, "the model took the result, and answered", "the turn ended as "+string(turn.StopReason)+": "+why)
	}
	add("usage", seen.reported > 0 && seen.estimated == 0, false, "the provider reports its tokens", "the provider reports no tokens, so costs are estimates")
	add("price", !price.Unpriced, false, "the model has a price", "counted at the highest known price; set it with spore provider price "+turn.Model)
	return report, err
}

type evidence struct {
	calls, reported, estimated int
	written                    bool
}

func (e *evidence) note(happened spore.Event) {
	if end, ok := event.As[event.ToolEnd](happened); ok {
		e.calls, e.written = e.calls+1, e.written || end.Outcome == protocol.OK
	}
	if usage, ok := event.As[event.Usage](happened); ok && usage.Estimated {
		e.estimated++
	} else if ok {
		e.reported++
	}
}
