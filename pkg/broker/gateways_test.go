package broker

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/protocol/price"
	"github.com/spore/spore/testscript/mockprovider"
)

func TestARefusedParameterIsChangedAndRemembered(t *testing.T) {
	for path, c := range map[string]struct {
		provider string
		api      protocol.API
		refusal  string
		// ofModel says that another model of the server is sent the parameter again.
		ofModel bool
	}{
		"max_tokens":            {"lab", protocol.Chat, `{"error":{"message":"Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."}}`, false},
		"max_completion_tokens": {"groq", protocol.Chat, `{"error":{"message":"Unrecognized request argument supplied: max_completion_tokens"}}`, false},
		"stream_options":        {"lab", protocol.Chat, `{"detail":[{"type":"extra_forbidden","loc":["body","stream_options"],"msg":"Extra inputs are not permitted"}]}`, false},
		"cache_control":         {"lab", protocol.Messages, `{"error":{"message":"cache_control: Extra inputs are not permitted"}}`, true},
		"store":                 {"lab", protocol.Responses, `{"error":{"message":"Unknown name \"store\": Cannot find field."}}`, false},
		"thinking.display":      {"anthropic", protocol.Messages, `{"error":{"message":"thinking.adaptive.display: Extra inputs are not permitted"}}`, true},
		"reasoning.summary": {"openai", protocol.Responses,
			`{"error":{"message":"Your organization must be verified to generate reasoning summaries.","param":"reasoning.summary","code":"unsupported_value"}}`, true},
	} {
		t.Run(path, func(t *testing.T) {
			route, mock := serve(t, c.provider, func(r *mockprovider.Request) mockprovider.Reply {
				if gjson.Get(r.Body, path).Exists() {
					return mockprovider.Reply{Status: http.StatusBadRequest, Raw: c.refusal}
				}
				return using(1, 1)
			})
			route.API, route.Price.AlwaysThinks = c.api, true
			runner := inProcess(t)
			wantAnswer(t, runner.open(route).ask(protocol.ModelCall{}))
			wantAnswer(t, runner.open(route).ask(protocol.ModelCall{}))
			want(t, "caps", caps(mock), "[32768 32768 32768]")
			route.ID = "m2"
			wantAnswer(t, runner.open(route).ask(protocol.ModelCall{}))
			want(t, "refused again", len(mock.Requests()) == 5, c.ofModel)
		})
	}
}

func TestOneRefusedEffortDoesNotRuleOutTheOthers(t *testing.T) {
	route, mock := play(t, "anthropic", mockprovider.Reply{Status: http.StatusBadRequest, Error: "thinking.type.disabled is not supported for this model"}, using(1, 1))
	route.API = protocol.Messages
	runner := inProcess(t)
	for _, route.Effort = range []price.Effort{"none", "high"} {
		wantAnswer(t, runner.open(route).ask(protocol.ModelCall{}))
	}
	want(t, "effort", gjson.Get(mock.Requests()[2].Body, "output_config.effort"), "high")
}

func TestTheCapIsNeverLeftOut(t *testing.T) {
	route, mock := play(t, "lab", mockprovider.Reply{Status: http.StatusBadRequest, Error: "max_tokens and max_completion_tokens are unsupported"})
	wantFailure(t, inProcess(t).open(route).ask(protocol.ModelCall{}), fault.ProviderError)
	want(t, "caps", caps(mock), "[32768 32768 32768]")
}

func TestAnUnexplainedRefusalIsMarked(t *testing.T) {
	for status, marked := range map[int]bool{http.StatusBadRequest: true, http.StatusNotFound: false} {
		route, _ := play(t, "lab", mockprovider.Reply{Status: status, Error: "E1042"})
		want(t, "marked", inProcess(t).open(route).ask(protocol.ModelCall{}).Unexplained, marked)
	}
}

func TestAStreamNeedsNoFinishReason(t *testing.T) {
	const text, usage = `data: {"choices":[{"delta":{"content":"four"}}]}` + "\n\n", `data: {"usage":{"prompt_tokens":100,"completion_tokens":10}}` + "\n\n"
	route, _ := play(t, "lab", mockprovider.Reply{Raw: text + usage + "data: [DONE]\n\n"})
	run := inProcess(t).open(route)
	result := run.ask(protocol.ModelCall{})
	wantAnswer(t, result)
	want(t, "charges", []any{len(result.Charges), cost(result), result.Charges[0].Estimated}, "[1 $0.0003 false]")

	route.Price.MaxOutput = 10
	want(t, "at the cap", inProcess(t).open(route).ask(protocol.ModelCall{}).Stop, message.Truncated)

	route, _ = play(t, "lab", mockprovider.Reply{Raw: text + "data: [DONE]\n\n"})
	result = inProcess(t).open(route).ask(protocol.ModelCall{})
	wantAnswer(t, result)
	want(t, "with no usage", []any{len(result.Charges), cost(result) > 0, result.Charges[0].Estimated}, "[1 true true]")
	route.Price.MaxOutput = 1
	want(t, "at the cap, by a guess", inProcess(t).open(route).ask(protocol.ModelCall{}).Stop, message.Truncated)

	route, mock := play(t, "lab", mockprovider.Reply{Raw: text + usage})
	wantFailure(t, inProcess(t).open(route).ask(protocol.ModelCall{}), fault.NetError)
	want(t, "times that a broken stream is bought", len(mock.Requests()), 1+paidRetries)
}

func TestAPlansLimitIsFinal(t *testing.T) {
	const code = "subscription_sharing_usage_limit_exceeded"
	for _, reply := range []mockprovider.Reply{{Status: http.StatusTooManyRequests, ErrorType: code}, {ErrorType: code}} {
		route, mock := play(t, "lab", reply)
		route.API = protocol.Responses
		wantFailure(t, inProcess(t).open(route).ask(protocol.ModelCall{}), fault.QuotaExhausted)
		want(t, "requests", len(mock.Requests()), 1)
	}
}

func TestACutPromptIsNoticed(t *testing.T) {
	say := func(words int) protocol.ModelCall {
		return protocol.ModelCall{Append: []message.Message{{Role: message.User, Text: strings.Repeat("word ", words)}}}
	}
	for name, c := range map[string]struct {
		free   bool
		words  int
		counts [2]int64
		cut    bool
	}{
		"far too few":                 {false, 5000, [2]int64{3900, 4096}, true},
		"grown too little":            {true, 600, [2]int64{3900, 4000}, true},
		"grown":                       {true, 600, [2]int64{3900, 4520}, false},
		"a gateway's other tokenizer": {false, 600, [2]int64{3900, 3500}, false},
		"no real count":               {true, 5000, [2]int64{1, 1}, false},
	} {
		route, _ := play(t, "lab", using(c.counts[0], 1), using(c.counts[1], 1))
		if c.free {
			route.Price = price.Model{}
		}
		run := inProcess(t).open(route)
		wantAnswer(t, run.ask(say(2500)))
		result := run.ask(say(c.words))
		want(t, name, result.Failure != nil && result.Failure.Type == fault.ContextOverflow, c.cut)
		want(t, "charges", len(result.Charges), 1)
	}
}

func TestAHostedFreeModelsCountMayShrink(t *testing.T) {
	route, _ := play(t, "openrouter", using(3900, 1), using(3500, 1))
	route.Price = price.Model{}
	run := inProcess(t).open(route)
	wantAnswer(t, run.ask(protocol.ModelCall{}))
	wantAnswer(t, run.ask(protocol.ModelCall{}))
}

func TestAGuestIsToldALocalServersWindow(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(`{"default_generation_settings":{"n_ctx":8192}}`))
	}))
	defer server.Close()
	route := protocol.Route{Model: "llama.cpp/m", Provider: "llama.cpp", ID: "m", API: protocol.Chat, URL: server.URL}
	var window int64
	must(t, inProcess(t).open(route).Call(t.Context(), protocol.GuestWindow, route.Model, &window))
	want(t, "window", window, 8192)
}

func TestTheHourCacheFollowsAPause(t *testing.T) {
	history := []message.Message{{Role: message.User, Text: "start"}, {Role: message.Assistant, Text: "ok", Model: "anthropic/m1"}}
	route, mock := play(t, "anthropic", using(1, 1))
	route.API, route.Price.CacheWrite1h = protocol.Messages, 2*rates.Input
	runner := inProcess(t)
	for i, c := range []struct {
		pause time.Duration
		call  protocol.ModelCall
		marks int
	}{{time.Minute, within(0), 0}, {20 * time.Minute, within(0), 2}, {20 * time.Minute, within(30 * cent), 0}, {3 * time.Hour, within(0), 0}} {
		run := runner.open(route)
		run.load(protocol.Prompt{System: "Be brief.", Known: 50_000, KnownMessages: 1, CachedAt: time.Now().Add(-c.pause).UnixMilli()}, history...)
		wantAnswer(t, run.ask(c.call))
		want(t, "marks after "+c.pause.String(), strings.Count(mock.Requests()[i].Body, `"ttl":"1h"`), c.marks)
	}
}
