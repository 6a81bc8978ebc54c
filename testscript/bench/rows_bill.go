package main

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/spore/spore/pkg/config/catalogue"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/testscript/mockprovider"
	"github.com/spore/spore/testscript/peers"
)

const billedModel = "claude-sonnet-5-5"

// pi is told the model's real limits, or it would cut the long reply short.
const piClaude = `{"providers": {"lab": {"baseUrl": %q, "api": "anthropic-messages", "apiKey": "dummy",
	"models": [{"id": "m1", "contextWindow": 1000000, "maxTokens": 128000}]}}}`

func init() { register(row{"bill", []peers.Package{peers.Codex, peers.Pi, peers.Node}, bills}) }

// bills prices one task for each agent. Nothing in it varies, so it is done once.
func bills(b *bench) ([]result, error) {
	var cents []float64
	for _, start := range []func(*bench) (*agent, error){(*bench).sporeOnClaude, (*bench).codex, (*bench).piOnClaude} {
		a, err := start(b)
		if err != nil {
			return nil, err
		}
		bill, err := billOf(a)
		if err != nil {
			return nil, err
		}
		cents = append(cents, bill)
	}
	const work = "30 rounds and a 20,000-token reply"
	return []result{{work, "¢", cents[0], "codex", cents[1], within(1)}, {work, "¢", cents[0], "pi", cents[2], within(1)}}, nil
}

func billOf(a *agent) (cents float64, err error) {
	var cache mockprovider.Cache
	model := catalogue.Lookup("anthropic", billedModel, "")
	a.pipe = "; seq 1000 1299"
	a.meter = func(request *mockprovider.Request, reply mockprovider.Reply) *message.Usage {
		usage, written := cache.Count(request), len(reply.Text)
		for _, call := range reply.Calls {
			written += len(call.Name) + len(call.Args)
		}
		usage.Output = int64(written / 4)
		paid := usage
		paid.Output = min(paid.Output, cmp.Or(request.MaxOutput, math.MaxInt64))
		cents += 100 * model.Cost(paid).USD()
		return &usage
	}
	const request = ": go through the thirty lists of part numbers, one command for each, and then write a full report on them."
	err = a.turn(&job{rounds: 30, request: request, filler: strings.Repeat(" and", 20_000)})
	return cents, err
}

func (b *bench) sporeOnClaude() (*agent, error) {
	a, err := b.spore()
	if err != nil {
		return nil, err
	}
	a.prepare = always(b.verb("send", "billed")...)
	return a, a.runAll(b.verb("provider", "add", "anthropic", "--url", a.url), b.verb("define", "billed", "--model", "anthropic/"+billedModel))
}

func (b *bench) piOnClaude() (*agent, error) {
	a, err := b.pi()
	if err != nil {
		return nil, err
	}
	return a, a.writeFile(".pi/agent/models.json", fmt.Sprintf(piClaude, strings.TrimSuffix(a.url, "/v1")))
}
