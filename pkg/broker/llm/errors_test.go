package llm_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/testscript/mockprovider"
)

func TestErrorsAreClassified(t *testing.T) {
	for _, test := range []struct {
		status          int
		body            string
		kind            fault.Type
		retry, tryOther bool
	}{
		{429, `{"error":{"type":"rate_limit_error","message":"reduce the length of the messages or slow down"}}`, fault.RateLimit, true, true},
		{429, `{"error":{"code":"insufficient_quota","message":"no credit"}}`, fault.QuotaExhausted, false, true},
		{400, `{"error":{"message":"Your credit balance is too low"}}`, fault.QuotaExhausted, false, true},
		{402, `{"error":{"code":402,"message":"pay"}}`, fault.QuotaExhausted, false, true},
		{403, `{"error":{"code":403,"message":"Key limit exceeded (total limit)"}}`, fault.QuotaExhausted, false, true},
		{403, `{"code":"no permission","error":"Your team doesn't have any credits yet"}`, fault.QuotaExhausted, false, true},
		{429, `{"error":{"message":"Rate limit exceeded; add credits to raise it"}}`, fault.RateLimit, true, true},
		{529, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`, fault.ProviderUnavailable, true, true},
		{502, `<html>Bad Gateway</html>`, fault.ProviderUnavailable, true, true},
		{408, `slow`, fault.ProviderUnavailable, true, true},
		{409, `{}`, fault.ProviderUnavailable, true, true},
		{403, `[{"error":{"message":"The API requires a quota project","status":"PERMISSION_DENIED"}}]`, fault.AuthInvalid, false, false},
		{403, `{"Message":"User: role/budgets is not authorized to perform: bedrock:InvokeModel"}`, fault.AuthInvalid, false, false},
		{403, `{"error":{"message":"no access"}}`, fault.AuthInvalid, false, false},
		{400, `[{"error":{"code":400,"message":"API key not valid.","status":"INVALID_ARGUMENT"}}]`, fault.AuthInvalid, false, false},
		{400, `{"code":"Client specified an invalid argument","error":"Incorrect API key provided"}`, fault.AuthInvalid, false, false},
		{400, `{"error":{"message":"prompt is too long: 210000 tokens > 200000 maximum"}}`, fault.ContextOverflow, false, false},
		{400, `{"error":{"code":"context_length_exceeded","message":"too big"}}`, fault.ContextOverflow, false, false},
		{500, `{"error":{"message":"the request exceeds the available context size"}}`, fault.ContextOverflow, false, false},
		{400, `{"error":{"message":"Provider returned error","metadata":{"raw":"prompt is too long"}}}`, fault.ContextOverflow, false, false},
		{500, `{"error":{"message":"BedrockException: Too many tokens, please wait before trying again."}}`, fault.RateLimit, true, true},
		{413, `too large`, fault.ContextOverflow, false, false},
		{400, `{"error":{"code":"1261","message":"Prompt exceeds max length"}}`, fault.ContextOverflow, false, false},
		{403, `{"error":{"message":"Your input was flagged for violence"}}`, fault.ContentBlocked, false, false},
		{404, `{"error":"model 'm' not found"}`, fault.ProviderError, false, false},
		{400, `{"error":{"message":"cannot read the image, but none was sent"}}`, fault.ProviderError, false, false},
		{200, `{"error":{"code":429,"message":"slow down"}}`, fault.RateLimit, true, true},
		{200, "\n  \n" + `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`, fault.ProviderUnavailable, true, true},
		{200, `{"error":{"type":"invalid_request_error","message":"no"}}`, fault.ProviderError, false, false},
		{200, sse(`{"type":"error","code":"context_length_exceeded","message":"too big"}`), fault.ContextOverflow, false, false},
		{200, "event: error\ndata: upstream went away\n\n", fault.ProviderUnavailable, true, true},
		{200, `<!doctype html>`, fault.ProviderError, false, false},
		{200, `{"status":"fine"}`, fault.ProviderError, false, false},
	} {
		t.Run(test.body, func(t *testing.T) {
			for _, api := range apis {
				reply, err := newRig(t, api, "lab/m", mockprovider.Reply{Status: test.status, Raw: test.body}).try(llm.Request{})
				same(t, "try another", failed(t, err, test.kind, test.retry).TryOther, test.tryOther)
				same(t, "accepted", reply.Accepted, false)
			}
		})
	}
}

func TestRetryAdvice(t *testing.T) {
	const day = 24 * time.Hour
	for _, test := range []struct {
		header    http.Header
		body      string
		wait      time.Duration
		retryable bool
	}{
		{http.Header{"Retry-After": {"7"}, "Retry-After-Ms": {"250"}}, "", 250 * time.Millisecond, true},
		{http.Header{"Retry-After": {"259200"}}, "", 3 * day, true},
		{http.Header{"Retry-After": {time.Now().Add(2 * day).UTC().Format(http.TimeFormat)}}, "", 2 * day, true},
		{http.Header{"Retry-After": {"1e300"}}, "", 366 * day, true},
		{http.Header{"Retry-After": {"-5"}, "Retry-After-Ms": {"NaN"}}, "", 0, true},
		{http.Header{"X-Should-Retry": {"false"}}, "", 0, false},
		{nil, `[{"error":{"message":"quota","details":[{"links":[]},{"retryDelay":"34s"}]}}]`, 34 * time.Second, true},
	} {
		_, err := newRig(t, protocol.Chat, "lab/m", mockprovider.Reply{Status: 429, Header: test.header, Raw: test.body}).try(llm.Request{})
		wait := failed(t, err, fault.RateLimit, test.retryable).RetryAfter
		if wait > time.Hour {
			wait = wait.Round(time.Hour)
		}
		same(t, "wait", wait, test.wait)
	}
}

func TestABadRouteFailsAtOnce(t *testing.T) {
	r := newRig(t, protocol.Chat, "lab/m", ok)
	r.route.Key += "\r"
	r.load(user("hello"))
	_, err := r.try(llm.Request{})
	holds(t, failed(t, err, fault.AuthInvalid, false).Error(), "line break", true)

	r.route.URL = "/v1"
	r.load(user("hello"))
	_, err = r.try(llm.Request{})
	holds(t, failed(t, err, fault.ProviderError, false).Error(), "URL", true)
}
