// Package preset lists the providers that spore knows by name. Adding one takes one row.
package preset

import (
	"net/url"
	"slices"

	"github.com/spore/spore/pkg/protocol"
)

// Preset is all that spore knows of one provider.
type Preset struct {
	Name string
	API  protocol.API
	URL  string
	// Free means that its models cost nothing, and that it needs no key.
	Free bool
	// Model is the id of a general model, which setup offers.
	Model string
	// GenAI and Pi are its names in the two price catalogues, and OTel in OpenTelemetry's conventions. Empty means Name.
	GenAI, Pi, OTel string
	Dialect
}

// All comes in the order that a first model is looked for.
var All = []Preset{
	{
		Name: "anthropic", API: protocol.Messages, URL: "https://api.anthropic.com/v1", Model: "claude-sonnet-5-5",
		Dialect: Dialect{KeyHeaderOnly: true, Summaries: true, LongCache: true},
	},
	{
		Name: "openai", API: protocol.Responses, URL: "https://api.openai.com/v1", Model: "gpt-6.1-sol",
		Dialect: Dialect{PDFs: true, Summaries: true, MaxCompletionTokens: true, CacheKey: true},
	},
	{
		Name: "openrouter", API: protocol.Chat, URL: "https://openrouter.ai/api/v1", Model: "anthropic/claude-sonnet-5.5",
		Dialect: Dialect{PDFs: true, Bills: true, CacheHeader: "X-Session-Id", ClaudeIDs: "anthropic/"},
	},
	{
		Name: "gemini", API: protocol.Chat, URL: "https://generativelanguage.googleapis.com/v1beta/openai", Model: "gemini-3.8-flash",
		GenAI: "google", Pi: "google", OTel: "gcp.gemini",
		Dialect: Dialect{ThoughtSignatures: true},
	},
	{
		Name: "xai", API: protocol.Chat, URL: "https://api.x.ai/v1", Model: "grok-4.7",
		GenAI: "x-ai", OTel: "x_ai",
		Dialect: Dialect{Bills: true, MaxCompletionTokens: true, CacheHeader: "X-Grok-Conv-Id"},
	},
	{
		Name: "deepseek", API: protocol.Chat, URL: "https://api.deepseek.com", Model: "deepseek-flash",
		Dialect: Dialect{ImageIDs: "flash", NoFiles: true, ReasoningContent: true},
	},
	{
		Name: "groq", API: protocol.Chat, URL: "https://api.groq.com/openai/v1", Model: "openai/gpt-oss-120b",
		Dialect: Dialect{MaxCompletionTokens: true},
	},
	{
		Name: "mistral", API: protocol.Chat, URL: "https://api.mistral.ai/v1", Model: "mistral-medium-latest",
		OTel:    "mistral_ai",
		Dialect: Dialect{MistralRules: true, CacheKey: true},
	},
	{
		Name: "fireworks", API: protocol.Chat, URL: "https://api.fireworks.ai/inference/v1", Model: "accounts/fireworks/models/glm-5p3",
		Dialect: Dialect{CacheHeader: "X-Session-Affinity"},
	},
	{
		Name: "cerebras", API: protocol.Chat, URL: "https://api.cerebras.ai/v1", Model: "gpt-oss-120b",
		Dialect: Dialect{MaxCompletionTokens: true},
	},
	{Name: "ollama", API: protocol.Chat, URL: "http://127.0.0.1:11434/v1", Free: true},
	{Name: "llama.cpp", API: protocol.Chat, URL: "http://127.0.0.1:8080/v1", Free: true},
}

// Named finds a preset. It gives the zero Preset for any other name.
func Named(name string) Preset {
	if i := slices.IndexFunc(All, func(p Preset) bool { return p.Name == name }); i >= 0 {
		return All[i]
	}
	return Preset{}
}

// Serving finds the preset behind a route. A hosted provider is known by its address first,
// so that a second account under another name is treated alike.
func Serving(route protocol.Route) Preset {
	host := hostOf(route.URL)
	for _, p := range All {
		if !p.Free && hostOf(p.URL) == host {
			return p
		}
	}
	return Named(route.Provider)
}

func hostOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Hostname()
}
