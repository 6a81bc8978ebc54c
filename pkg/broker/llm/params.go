package llm

import (
	"bytes"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
)

// The two names that Chat Completions has for the output limit.
const (
	oldCapName = "max_tokens"
	newCapName = "max_completion_tokens"
)

// These are the members that a request can do without. A server that refuses one of serverParams does so for all its models.
var (
	serverParams = []string{oldCapName, newCapName, "stream_options", "store", "strict"}
	// A refusal of one of these applies to one model only. One old model that has no cache must not make the server's other models
	// pay in full.
	modelParams = []string{
		"prompt_cache_key", "ttl", "cache_control", "include_thoughts",
		"tool_choice", "summary", "display", "thinking", "reasoning", "reasoning_content", "reasoning_details",
	}
	// Whether these are refused depends on their values, which the user chooses.
	effortParams = []string{"effort", "reasoning_effort", "budget_tokens"}
	chosenParams = append([]string{"temperature"}, effortParams...)
)

// Lasting reports whether the refusal of a parameter is worth remembering after the run. It is not, if the server might accept
// another schema, effort or temperature.
func Lasting(param string) bool {
	return !slices.Contains(chosenParams, param) && !slices.Contains([]string{"schema", "thinking", "reasoning"}, param)
}

// OfOneModel reports whether the refusal of a parameter says nothing of the server's other models.
func OfOneModel(param string) bool { return slices.Contains(modelParams, param) || isFileParam(param) }

// Refusing adds a parameter to a list of refused ones. The output limit is never left out, so one of its names always stays
// allowed.
func Refusing(refused []string, param string) []string {
	other := map[string]string{oldCapName: newCapName, newCapName: oldCapName}[param]
	return append(slices.DeleteFunc(slices.Clone(refused), func(name string) bool { return name == other || name == param }), param)
}

// sends reports whether none of the parameters has been refused.
func (d dialect) sends(params ...string) bool {
	return !slices.ContainsFunc(params, func(param string) bool { return slices.Contains(d.refused, param) })
}

func (d dialect) chatCapName() string {
	if d.sends(newCapName) && (d.MaxCompletionTokens || !d.sends(oldCapName)) {
		return newCapName
	}
	return oldCapName
}

// refusedParam finds the member of a request that a failure names as one that the server will not take.
func refusedParam(failure *Error, route protocol.Route, request ...[]byte) string {
	// Quotes within a string are escaped, so this finds only a member.
	has := func(text string) bool {
		return slices.ContainsFunc(request, func(part []byte) bool { return bytes.Contains(part, []byte(text)) })
	}
	if failure.Fault.Type != fault.ProviderError {
		return ""
	}
	if has(`"type":"json_schema"`) && mentions(failure.words, "schema", "_format", ".format", "output_config", "grammar", "structured output") {
		return "schema"
	}
	if has(`"include_thoughts":`) && mentions(failure.words, "include_thoughts", "thinking", "extra_body") {
		return "include_thoughts"
	}
	if !mentions(failure.words, "unsupported", "not support", "unknown", "unrecognized",
		"unexpected", "extra", "not permitted", "not allowed", "instead", "deprecated", "cannot find field", "additional propert") {
		return ""
	}
	named := strings.FieldsFunc(failure.words, func(r rune) bool { return r != '_' && (r < 'a' || r > 'z') })
	if slices.Contains(named, "thinking") || slices.Contains(named, "reasoningeffort") { // as Ollama and xAI call it
		named = append(named, "reasoning_effort")
	}
	for _, param := range slices.Concat(chosenParams, serverParams, modelParams) {
		if !slices.Contains(named, param) || slices.Contains(route.Refused, param) || param == oldCapName && route.API != protocol.Chat {
			continue
		}
		if has(`"` + param + `":`) {
			return param
		}
	}
	return ""
}

func (d dialect) asksForUsage() bool { return !d.MistralRules && d.sends("stream_options") }
