package broker

import (
	"strings"
	"testing"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/config/catalogue"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/protocol/price"
	"github.com/spore/spore/pkg/record/ledger"
	"github.com/spore/spore/testscript/mockprovider"
)

const cent = money.Dollar / 100

func within(limit money.Micros) protocol.ModelCall {
	return protocol.ModelCall{Ceilings: protocol.Ceilings{Run: limit}}
}

func TestOutputIsCappedToWhatIsLeft(t *testing.T) {
	route, mock := play(t, "lab", using(9, 5000))
	run := inProcess(t).open(route)
	result := run.ask(within(cent))
	wantFailure(t, result, fault.CostLimit)
	want(t, "caps, cost and notices", []any{caps(mock), cost(result), len(run.retries)}, "[[998] $0.009998 0]")
	wantFailure(t, run.ask(within(cent)), fault.CostLimit)
	want(t, "requests", len(mock.Requests()), 1)
	wantAnswer(t, run.ask(within(10*cent)))
}

func TestACallHasAllTheRoomUnlessOthersCompete(t *testing.T) {
	long := using(9, 40_000)
	for name, c := range map[string]struct {
		maxOutput int64
		ceilings  protocol.Ceilings
		reply     mockprovider.Reply
		caps      string
		stop      message.Stop
	}{
		"the model's":         {128_000, protocol.Ceilings{Run: 500 * cent}, long, "[128000]", message.Complete},
		"the money's":         {128_000, protocol.Ceilings{Run: 75 * cent}, long, "[74998]", message.Complete},
		"alone in a day":      {128_000, protocol.Ceilings{Day: 75 * cent}, long, "[74998]", message.Complete},
		"a cell, with others": {128_000, protocol.Ceilings{Tree: 100 * cent}, long, "[49998]", message.Complete},
		"a lone cell":         {128_000, protocol.Ceilings{Tree: 50 * cent, Alone: true}, long, "[49998]", message.Complete},
		"a small model":       {4096, protocol.Ceilings{}, long, "[4096]", message.Truncated},
		"not cut by our cap":  {0, protocol.Ceilings{Tree: 50 * cent}, mockprovider.Reply{Text: "short", Stop: message.Truncated}, "[24998]", message.Truncated},
	} {
		t.Run(name, func(t *testing.T) {
			route, mock := play(t, "lab", c.reply)
			route.Price.MaxOutput = c.maxOutput
			runner := inProcess(t)
			result := runner.open(route).ask(protocol.ModelCall{Ceilings: c.ceilings})
			want(t, "caps and stop", []any{caps(mock), result.Stop}, []any{c.caps, c.stop})
			want(t, "ledger", runner.spentToday(), cost(result))
		})
	}
}

func TestCompetingCallsShareAndACutOneGetsTheRest(t *testing.T) {
	held := mockprovider.Reply{Text: "so far", Hang: true}
	route, mock := play(t, "lab", held, held, held, using(9, 15_000))
	route.Price.MaxOutput = 128_000
	runner, request := inProcess(t), protocol.ModelCall{Ceilings: protocol.Ceilings{Tree: 200 * cent}}
	var rivals []*openRun
	for range 3 {
		run := runner.openIn("tree", route)
		run.start(request)
		<-run.deltas
		rivals = append(rivals, run)
	}
	last := runner.openIn("tree", route)
	wait := last.start(request)
	<-last.deltas
	for _, run := range rivals {
		must(t, run.Notify(protocol.BrokerCancel, nil))
	}
	wantAnswer(t, wait())
	want(t, "caps", caps(mock), "[99998 33331 16664 9998 128000]")
}

func TestACutCallIsChargedForItsTime(t *testing.T) {
	book, err := ledger.Open(ledger.Place{Dir: t.TempDir()}, nil)
	must(t, err)
	defer book.Close()
	for limit, tokens := range map[int64]int64{128_000: 5 * 60 * assumedTokenRate, 9000: 9000} {
		hold, err := book.Reserve(t.Context(), ledger.Claim{})
		must(t, err)
		g := grant{forecast: forecast{price: price.Model{Rates: rates}}, maxOutput: limit, began: time.Now().Add(-5 * time.Minute), hold: hold}
		charge, err := g.settle(&llm.Reply{Accepted: true, Usage: message.Usage{Input: 5, Output: 1}})
		must(t, err)
		written := charge.Usage.Output + charge.Usage.Thinking
		want(t, "estimated, and thousands of tokens", []any{charge.Estimated, written / 1000}, []any{true, tokens / 1000})
	}
}

func TestInputIsPredictedFromTheLastCount(t *testing.T) {
	history := []message.Message{{Role: message.User, Text: "start"}, {Role: message.Assistant, Text: "ok", Model: "lab/m1"}}
	route, _ := play(t, "lab", using(1, 1))
	runner := inProcess(t)
	// 100,000 tokens cost 2 cents from the cache, and 20 without it.
	ask := func(age time.Duration, aside string) protocol.ModelResult {
		run := runner.open(route)
		run.load(protocol.Prompt{Known: 100_000, KnownMessages: 1, CachedAt: time.Now().Add(-age).UnixMilli()}, history...)
		request := within(10 * cent)
		request.Aside = aside
		return run.ask(request)
	}
	wantAnswer(t, ask(time.Second, ""))
	wantFailure(t, ask(time.Hour, ""), fault.CostLimit)
	wantFailure(t, ask(time.Second, "sum up"), fault.CostLimit)

	for usage, fits := range map[message.Usage]bool{{Input: 100_000}: false, {Input: 99_000, CacheRead: 1000}: true} {
		route, _ := play(t, "lab", mockprovider.Reply{Text: "ok", Usage: &usage})
		run := runner.open(route)
		wantAnswer(t, run.ask(within(30*cent)))
		want(t, "the second call fits", run.ask(within(30*cent)).Failure == nil, fits)
	}
}

func TestUnpricedCountsAtTheDearest(t *testing.T) {
	route, _ := play(t, "lab", using(1000, 100))
	route.Price = catalogue.Lookup("lab", "m1", "")
	run := inProcess(t).open(route)
	refused := run.ask(within(cent))
	wantFailure(t, refused, fault.CostLimit)
	want(t, "hint", strings.Contains(refused.Failure.Next, "spore provider price lab/m1"), true)
	charge := run.ask(within(money.Dollar)).Charges[0]
	want(t, "charge", []any{charge.Unpriced, charge.Cost}, "[true $0.21]")
}

func TestFreeModelPassesASpentLimit(t *testing.T) {
	paid, _ := play(t, "paid", using(1_000_000, 1))
	free, _ := play(t, "free", using(1_000_000, 1))
	free.Price = price.Model{}
	runner, request := inProcess(t), protocol.ModelCall{Ceilings: protocol.Ceilings{Month: money.Dollar}}
	wantAnswer(t, runner.open(paid).ask(request))
	wantFailure(t, runner.open(paid).ask(request), fault.SpendLimit)
	wantAnswer(t, runner.open(free).ask(request))
}

func TestScriptedCosts(t *testing.T) {
	route := protocol.Route{Model: "script/s", ID: "s", API: protocol.Script, Script: `{"text": "free"} {"text": "paid", "cost": 0.4, "repeat": true}`}
	run := inProcess(t).open(route)
	for ordinal, expected := range []string{"[$0.00 true]", "[$0.40 true]", "[$0.40 true]", "[$0.00 false]"} {
		request := within(money.Dollar)
		request.Ordinal = ordinal
		result := run.ask(request)
		want(t, "cost and success", []any{cost(result), result.Failure == nil}, expected)
	}
}
