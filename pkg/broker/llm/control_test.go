package llm_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/broker/llm"
	"github.com/spore/spore/pkg/config/catalogue"
	"github.com/spore/spore/pkg/config/preset"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
	"github.com/spore/spore/pkg/protocol/price"
	"github.com/spore/spore/testscript/mockprovider"
)

func presetRig(t *testing.T, model string, replies ...mockprovider.Reply) *rig {
	provider, id, _ := strings.Cut(model, "/")
	api := preset.Named(provider).API
	if api == "" {
		api = protocol.Chat
	}
	r := newRig(t, api, model, replies...)
	r.route.Price = catalogue.Lookup(provider, id, "")
	return r
}

func (r *rig) controls() string {
	text, _ := json.Marshal(r.sent().Controls)
	return strings.ReplaceAll(string(text), `"`, "")
}

func TestEffortAndTemperatureInEachFamilysTerms(t *testing.T) {
	for _, test := range []struct {
		model      string
		effort     price.Effort
		want, told string
	}{
		{"anthropic/claude-sonnet-5-5", "max", "{output_config:{effort:max},thinking:{type:adaptive,display:summarized}}", "takes no temperature"},
		{"anthropic/claude-sonnet-5-5", "none", "{output_config:{effort:low},thinking:{type:adaptive,display:summarized}}", "so low is used"},
		{"anthropic/claude-sonnet-4-6", "xhigh", "{output_config:{effort:max},thinking:{type:adaptive,display:summarized}}", "only with effort: none"},
		{"anthropic/claude-sonnet-4-6", "none", "{temperature:0.3,thinking:{type:disabled}}", ""},
		{"anthropic/claude-haiku-4-5", "", "{temperature:0.3}", ""},
		{"anthropic/claude-haiku-4-5", "low", "{thinking:{type:enabled,budget_tokens:2048}}", "only with effort: none"},
		{"anthropic/claude-haiku-4-5", "high", "{thinking:{type:enabled,budget_tokens:6000}}", "only with effort: none"},
		{"anthropic/claude-sonnet-4-5", "low", "{thinking:{type:enabled,budget_tokens:2048}}", "only with effort: none"},
		{"openai/gpt-5.4", "high", "{reasoning:{effort:high,summary:auto}}", "only with effort: none"},
		{"openai/gpt-5.4", "none", "{reasoning:{effort:none,summary:auto},temperature:0.3}", ""},
		{"openai/gpt-4.1", "high", "{temperature:0.3}", "does not reason"},
		{"gemini/gemini-3.8-flash", "max", "{reasoning_effort:high,temperature:0.3}", "so high is used"},
		{"openrouter/anthropic/claude-sonnet-5.5", "high", "{reasoning:{effort:high}}", "takes no temperature"},
		{"deepseek/deepseek-flash", "high", "{reasoning_effort:high,temperature:0.3,thinking:{type:enabled}}", ""},
		{"deepseek/deepseek-flash", "none", "{temperature:0.3,thinking:{type:disabled}}", ""},
		{"lab/unknown", "minimal", "{reasoning_effort:minimal,temperature:0.3}", ""},
	} {
		r := presetRig(t, test.model, ok)
		r.route.Effort, r.route.Temperature = test.effort, new(0.3)
		r.load(user("hello"))
		reply, err := r.try(llm.Request{MaxOutput: 8000})
		same(t, test.model+" at "+string(test.effort), []any{err, r.controls()}, []any{nil, test.want})
		told, _ := json.Marshal(reply.Omitted)
		holds(t, string(told), test.told, true)
		same(t, "anything is omitted for "+test.model, len(reply.Omitted) > 0, test.told != "")
	}
}

func TestARefusedEffortIsKnownByEachServersWords(t *testing.T) {
	for _, words := range []string{`"llama3" does not support thinking`, "Model m does not support parameter reasoningEffort.", "Unrecognized request argument supplied: reasoning_effort"} {
		r := presetRig(t, "lab/m", mockprovider.Reply{Status: 400, Error: words})
		r.route.Effort = "high"
		r.load(user("hello"))
		_, err := r.try(llm.Request{})
		same(t, words, failed(t, err, fault.ProviderError, false).Param, "reasoning_effort")
	}
}

func TestASchemaGoesToTheProviderOnlyAsItCanTakeIt(t *testing.T) {
	const (
		closed   = `{"type":"object","properties":{"z":{"type":"integer","minimum":1},"minimum":{"enum":["a"]}},"required":["z","minimum"]}`
		strict   = `{type:object,properties:{z:{type:integer},minimum:{enum:[a]}},required:[z,minimum],additionalProperties:false}`
		optional = `{"type":"object","properties":{"a":{"type":"string"}}}`
		open     = `{"type":"object","additionalProperties":{"type":"string"}}`
	)
	for _, test := range []struct {
		model, schema string
		tools         bool
		want          string
	}{
		{"anthropic/claude-haiku-4-5", closed, true, "{output_config:{format:{type:json_schema,schema:" + strict + "}}}"},
		{"anthropic/claude-haiku-4-5", open, true, "{}"},
		{"openai/gpt-4.1", closed, true, "{text:{format:{type:json_schema,name:answer,strict:true,schema:" + strict + "}}}"},
		{"openai/gpt-4.1", optional, true, "{text:{format:{type:json_schema,name:answer,strict:false,schema:{type:object,properties:{a:{type:string}}}}}}"},
		{"openai/gpt-4.1", `{"type":"array"}`, true, "{}"},
		{"llama.cpp/m", closed, false, "{response_format:{type:json_schema,json_schema:{name:answer,strict:true,schema:" + strict + "}}}"},
		{"llama.cpp/m", closed, true, "{}"},
		{"lab/m", closed, false, "{}"},
	} {
		r, asked := presetRig(t, test.model, ok), protocol.Prompt{Schema: test.schema}
		if test.tools {
			asked.Tools = prompt.Tools
		}
		r.Context = llm.NewContext(r.route, asked)
		r.Append(user("hello"))
		r.call()
		same(t, test.model+" with "+test.schema, r.controls(), test.want)
		_, _ = r.try(llm.Request{Aside: "summarize"})
		same(t, "an aside", r.controls(), "{}")
	}
}

// pass sends a third-party agent's request.
func (r *rig) pass(body string, known llm.Signatures) llm.Reply {
	asked, err := llm.Inspect(r.route.API, body)
	same(r.t, "inspecting", err, nil)
	asked.Sign(known)
	response, _, err := asked.Send(r.t.Context(), r.server.Client(), r.route, http.Header{}, 8000)
	same(r.t, "sending", err, nil)
	defer response.Body.Close()
	reply, err := llm.Outcome(r.route, response, response.Body, nil)
	same(r.t, "reading", err, nil)
	return reply
}

func TestAGuestGetsWhatItsProviderNeeds(t *testing.T) {
	const hello = `{"model":"m","stream":true,"tools":[{"type":"function","function":{"name":"f"}}],"messages":[{"role":"user","content":"hi"}`
	round := func(id string) string {
		return `,{"role":"assistant","tool_calls":[ {"id":"` + id + `","type":"function","function":{"name":"f","arguments":"{}"}} ]},{"role":"tool","tool_call_id":"` + id + `","content":"x"}`
	}
	signed := sse(`{"choices":[{"delta":{"tool_calls":[{"id":"new","function":{"name":"f","arguments":"{}"},"extra_content":{"google":{"thought_signature":"SIG"}}}]},"finish_reason":"tool_calls"}]}`, "[DONE]")
	r := presetRig(t, "gemini/gemini-3.8-flash", mockprovider.Reply{Raw: signed})
	r.pass(hello+round("old")+round("new")+"]}", r.pass(hello+"]}", nil).Signatures)
	same(t, "signatures", r.field("messages.#.tool_calls.0.extra_content.google.thought_signature").Raw, `["skip_thought_signature_validator","SIG"]`)

	r = presetRig(t, "openrouter/anthropic/claude-sonnet-5.5", ok)
	r.pass(hello+round("old")+"]}", nil)
	same(t, "the cache", r.field("cache_control.type").Str, "ephemeral")
	holds(t, r.sent().Body, "extra_content", false)
	r.pass(hello+`,{"role":"user","content":[{"type":"text","text":"x","cache_control":{"type":"ephemeral"}}]}]}`, nil)
	same(t, "beside its own marks", r.field("cache_control"), gjson.Result{})

	r = presetRig(t, "openai/gpt-5.4", ok)
	r.route.Effort = "high"
	r.pass(`{"model":"m","reasoning":{"effort":"low","summary":"auto"},"input":[{"role":"user","content":"hi"}]}`, nil)
	same(t, "the definition's effort", r.controls(), "{reasoning:{effort:high,summary:auto}}")
}
