package llm_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/testscript/mockprovider"
)

func TestUsageClassesAreDisjoint(t *testing.T) {
	eachAPI(t, func(t *testing.T, api protocol.API) {
		usage := message.Usage{Input: 11, Output: 13, Thinking: 17, CacheRead: 1900, CacheWrite: 230}
		if api == protocol.Messages {
			usage.CacheWrite1h = 29
		}
		answer := mockprovider.Reply{Text: "ok", Usage: &usage, Cost: 0.001285}
		reply := newRig(t, api, "openrouter/m", answer).call()
		same(t, "usage", reply.Usage, usage)
		same(t, "final and accepted", reply.UsageFinal && reply.Accepted, true)
		same(t, "bill", reply.Billed, new(money.Micros(1285)))
		same(t, "an unknown server's bill", newRig(t, api, "lab/m", answer).call().Billed, nil)
	})
}

func TestOnlyACompleteReplyHoldsCalls(t *testing.T) {
	eachAPI(t, func(t *testing.T, api protocol.API) {
		for stop, calls := range map[message.Stop]int{message.Complete: 1, message.Truncated: 0, message.Refused: 0} {
			reply := newRig(t, api, "lab/m", mockprovider.Reply{Text: "so far", Calls: []message.Call{readCall}, Stop: stop}).call()
			same(t, "reply", []any{reply.Stop, reply.Message.Text, len(reply.Message.Calls), reply.Message.Native != ""},
				[]any{stop, "so far", calls, calls > 0})
		}
	})
}

// stall is far longer than a loaded machine keeps a mock from answering.
const stall = 2 * time.Second

func TestBrokenStreamsKeepTheTextAndRunNoCall(t *testing.T) {
	t.Parallel()
	eachAPI(t, func(t *testing.T, api protocol.API) {
		t.Parallel()
		for _, test := range []struct {
			reply mockprovider.Reply
			want  string
		}{
			{mockprovider.Reply{Cut: true}, "ended before"},
			{mockprovider.Reply{ErrorType: "overloaded_error"}, "overloaded"},
			{mockprovider.Reply{ErrorType: "rate_limit_error"}, "rate_limit"},
		} {
			test.reply.Text, test.reply.Calls = "so far", []message.Call{readCall}
			request, kind := llm.Request{}, fault.NetError
			switch test.want {
			case "overloaded":
				kind = fault.ProviderUnavailable
			case "rate_limit":
				kind = fault.RateLimit
			}
			reply, err := newRig(t, api, "lab/m", test.reply).try(request)
			holds(t, failed(t, err, kind, true).Error(), test.want, true)
			same(t, test.want, reply.Message, message.Message{Role: message.Assistant, Model: "lab/m", Text: "so far"})
			same(t, "accepted, final, stop", []any{reply.Accepted, reply.UsageFinal, reply.Stop}, []any{true, false, message.Stop("")})
		}
	})
}

func TestStallTimer(t *testing.T) {
	t.Parallel()
	t.Run("data holds it off", func(t *testing.T) {
		r := newRig(t, protocol.Chat, "lab/m", mockprovider.Reply{Text: strings.Repeat("word ", 60), Pace: 40 * time.Millisecond})
		_, err := r.try(llm.Request{Stall: stall})
		same(t, "error", err, nil)
	})
	t.Run("silence before the headers", func(t *testing.T) {
		reply, err := newRig(t, protocol.Chat, "lab/m", mockprovider.Reply{Delay: time.Hour}).try(llm.Request{Stall: stall})
		holds(t, failed(t, err, fault.NetError, true).Error(), "stalled", true)
		same(t, "accepted", reply.Accepted, true)
	})
	t.Run("pings hold it off, until they stop", func(t *testing.T) {
		t.Parallel()
		r, pinged := newRig(t, protocol.Messages, "lab/m"), atomic.Bool{}
		r.server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			_, _ = io.Copy(io.Discard, request.Body)
			for began := time.Now(); time.Since(began) < stall*5/4; time.Sleep(10 * time.Millisecond) {
				_, _ = w.Write([]byte("event: ping\n" + sse(`{"type":"ping"}`)))
				_ = http.NewResponseController(w).Flush()
			}
			pinged.Store(request.Context().Err() == nil)
			<-request.Context().Done()
		})
		_, err := r.try(llm.Request{Stall: stall})
		holds(t, failed(t, err, fault.NetError, true).Error(), "stalled", true)
		same(t, "heard every ping", pinged.Load(), true)
	})
	t.Run("a late timeout may be billed", func(t *testing.T) {
		reply, _ := newRig(t, protocol.Chat, "lab/m", mockprovider.Reply{Status: http.StatusGatewayTimeout, Delay: stall / 10}).try(llm.Request{Stall: stall})
		same(t, "accepted", reply.Accepted, true)
	})
}

func TestCancelKeepsWhatWasSeen(t *testing.T) {
	r := newRig(t, protocol.Messages, "lab/m", mockprovider.Reply{Text: "partly", Hang: true, Usage: &message.Usage{Input: 70}})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	reply, err := r.Call(ctx, r.server.Client(), llm.Request{}, func(message.Delta) { cancel() })
	same(t, "cause", errors.Is(failed(t, err, fault.Cancelled, false), context.Canceled), true)
	same(t, "reply", []any{reply.Message.Text, reply.Usage.Input, reply.Accepted}, []any{"partly", int64(70), true})
}

func TestAnUnsentRequestIsNotBilled(t *testing.T) {
	r := newRig(t, protocol.Chat, "lab/m", ok)
	client := &http.Client{Transport: &http.Transport{Proxy: func(*http.Request) (*url.URL, error) { return nil, errors.New("no route") }}}
	reply, err := r.Call(t.Context(), client, llm.Request{}, nil)
	same(t, "try another", failed(t, err, fault.NetError, true).TryOther, true)
	same(t, "accepted", reply.Accepted, false)
}

func TestConnectionIsUsedAgain(t *testing.T) {
	eachAPI(t, func(t *testing.T, api protocol.API) {
		r, reused := newRig(t, api, "lab/m", mockprovider.Reply{Text: "ok", Pace: time.Millisecond}), false
		ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotConn: func(c httptrace.GotConnInfo) { reused = reused || c.Reused }})
		for range 5 {
			_, err := r.Call(ctx, r.server.Client(), llm.Request{}, nil)
			same(t, "error", err, nil)
		}
		same(t, "reused", reused, true)
	})
}

func TestAClosedConnectionIsReplaced(t *testing.T) {
	r := newRig(t, protocol.Chat, "lab/m", ok)
	var served sync.Map
	r.server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if _, again := served.LoadOrStore(request.RemoteAddr, true); again || request.Header.Get("Authorization") == "" {
			panic(http.ErrAbortHandler)
		}
		r.mock.ServeHTTP(w, request)
	})
	for range 3 {
		r.call()
	}
	same(t, "requests", len(r.mock.Requests()), 3)

	r.route.Key = "" // Now a new connection is dropped too.
	r.load(user("hello"))
	_, err := r.try(llm.Request{})
	holds(t, failed(t, err, fault.NetError, true).Error(), "no answer", true)
}

func TestAReplyThatFillsItsCapIsTruncated(t *testing.T) {
	for output, want := range map[int64]message.Stop{999: message.Complete, 1000: message.Truncated} {
		answer := mockprovider.Reply{Calls: []message.Call{readCall}, Usage: &message.Usage{Input: 1, Output: output}}
		reply := newRig(t, protocol.Responses, "llama.cpp/m", answer).call()
		same(t, "stop and calls", []any{reply.Stop, len(reply.Message.Calls) > 0}, []any{want, want == message.Complete})
	}
}

func TestKeyStaysWithItsProvider(t *testing.T) {
	eachAPI(t, func(t *testing.T, api protocol.API) {
		elsewhere := newRig(t, api, "lab/m", ok)
		redirect := mockprovider.Reply{Status: http.StatusTemporaryRedirect, Header: http.Header{"Location": {elsewhere.server.URL + "/messages"}}}
		r := newRig(t, api, "lab/m", redirect, mockprovider.Reply{Error: "bad\x1b[2J\n" + strings.Repeat(key, 200)})
		_, err := r.try(llm.Request{})
		holds(t, failed(t, err, fault.ProviderError, false).Error(), "redirected", true)
		same(t, "requests elsewhere", len(elsewhere.mock.Requests()), 0)

		_, err = r.try(llm.Request{})
		holds(t, err.Error(), "lab/m: bad [2J [key]", true)
		holds(t, err.Error(), key[:4], false)

		r.mock.Key = "another"
		_, err = r.try(llm.Request{})
		same(t, "error", failed(t, err, fault.AuthInvalid, false).Error(), "lab/m: HTTP 401: Incorrect API key provided: [key]; check the provider's key")
	})
}

func TestCredentialsComeFromTheRouteAlone(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "ambient")
	t.Setenv("OPENAI_API_KEY", "ambient")
	for _, test := range []struct {
		api                 protocol.API
		model, key, version string
		want                []string
	}{
		{protocol.Messages, "anthropic/m", key, "", []string{key, "", "2023-06-01"}},
		{protocol.Messages, "anthropic/m", key, "2026-10-21", []string{key, "Bearer " + key, "2026-10-21"}},
		{protocol.Messages, "lab/m", key, "", []string{key, "Bearer " + key, "2023-06-01"}},
		{protocol.Messages, "anthropic/m", "", "", []string{"", "", "2023-06-01"}},
		{protocol.Responses, "openai/m", key, "", []string{"", "Bearer " + key, ""}},
		{protocol.Chat, "openai/m", "", "", []string{"", "", ""}},
	} {
		r := newRig(t, test.api, test.model, ok)
		r.mock.Key, r.route.Key, r.route.Version = "", test.key, test.version
		r.load(user("hello"))
		r.call()
		header := r.sent().Header
		same(t, test.model, []string{header.Get("X-Api-Key"), header.Get("Authorization"), header.Get("Anthropic-Version")}, test.want)
	}
}

func TestReplySizeIsCapped(t *testing.T) {
	eachAPI(t, func(t *testing.T, api protocol.API) {
		text := strings.Repeat(strings.Repeat("x", 1023)+" ", llm.MaxReplyBytes/1024+1)
		for _, answer := range []mockprovider.Reply{{Text: text}, {Calls: []message.Call{{Name: "read", Args: text}}}} {
			reply, err := newRig(t, api, "lab/m", answer).try(llm.Request{})
			holds(t, failed(t, err, fault.ProviderError, false).Error(), "limit of 4 MiB", true)
			same(t, "kept within the cap", len(reply.Message.Text) <= llm.MaxReplyBytes, true)
		}
		reply, err := newRig(t, api, "lab/m", mockprovider.Reply{Text: text[:1<<20]}).try(llm.Request{})
		same(t, "a large reply", []any{err, len(reply.Message.Text)}, []any{nil, 1 << 20})
	})
}
