package broker

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/testscript/mockprovider"
)

func TestARefusedCapIsLowered(t *testing.T) {
	const (
		window  = "This model's maximum context length is 8192 tokens"
		summed  = window + ". However, you requested TOTAL tokens (PROMPT in the messages, CAP in the completion)."
		counted = "'max_tokens' or 'max_completion_tokens' is too large: CAP. " + window + " and your request has PROMPT input tokens."
		vague   = window + ". However, you requested CAP output tokens and your prompt contains at least 1 input tokens."
	)
	for name, c := range map[string]struct {
		refusal      string
		prompt, room int64
		// caps are the output limits that are sent in two calls, or in one that fails.
		caps    string
		failure fault.Type
	}{
		"a sum":             {summed, 3000, 5192, "[32768 5192 5183]", ""},
		"a count":           {counted, 3000, 5192, "[32768 5192 5183]", ""},
		"no count":          {vague, 5000, 3192, "[32768 8183 4091 2045 3183]", ""},
		"an inequality":     {"input length and `max_tokens` exceed context limit: PROMPT + CAP > 8192", 3000, 5192, "[32768 5192 5183]", ""},
		"a limit":           {"max_tokens is too large: CAP. This model supports at most 4096 completion tokens.", 9, 4096, "[32768 4096 4096]", ""},
		"a range":           {"Range of max_tokens should be [1, 2000]", 9, 2000, "[32768 2000 2000]", ""},
		"no figure":         {"max_tokens is too large", 9, 3000, "[32768 16384 8192 4096 2048 2048]", ""},
		"a prompt too long": {summed, 8100, 92, "[32768]", fault.ContextOverflow},
		"the prompt alone":  {window + ". However, your messages resulted in PROMPT tokens.", 9000, 0, "[32768]", fault.ContextOverflow},
		"never low enough":  {"max_tokens is too large", 9, 0, "[32768 16384 8192 4096 2048 1024 512 256]", fault.ProviderError},
		"for no reason":     {"E1042", 9, 8192, "[32768 4096 4096]", ""},
		"a rate limit":      {"Request too large for m1 on tokens per min (TPM): Limit 8000, Requested TOTAL.", 2000, 6000, "[32768 3000 3000]", ""},
		"credit":            {"Insufficient balance. You requested up to CAP tokens, but can only afford 5000.", 9, 5000, "[32768 5000 32768 5000]", ""},
	} {
		t.Run(name, func(t *testing.T) {
			route, mock := serve(t, "lab", func(r *mockprovider.Request) mockprovider.Reply {
				if r.MaxOutput <= c.room {
					return using(c.prompt, 1)
				}
				figures := strings.NewReplacer("CAP", fmt.Sprint(r.MaxOutput), "PROMPT", fmt.Sprint(c.prompt), "TOTAL", fmt.Sprint(c.prompt+r.MaxOutput))
				return mockprovider.Reply{Status: http.StatusBadRequest, Error: figures.Replace(c.refusal)}
			})
			run := inProcess(t).open(route)
			if result := run.ask(protocol.ModelCall{}); c.failure == "" {
				wantAnswer(t, result)
				wantAnswer(t, run.ask(protocol.ModelCall{}))
			} else {
				wantFailure(t, result, c.failure)
				want(t, "advice", strings.Contains(result.Failure.Next, "price lab/m1 --window N --max-output N"), true)
			}
			want(t, "caps", caps(mock), c.caps)
		})
	}
}
