// Package preset lists the providers that spore knows by name. Adding one takes one row.
package preset

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/spore/spore/pkg/protocol"
)

// Preset is all that spore knows of one provider.
type Preset struct {
	Name string
	API  protocol.API
	URL  string
	// Example shows the form of a cloud's address, which differs by account. A preset with an Example has no URL. Hosts are
	// patterns for the host of that address.
	Example string
	Hosts   []string
	// Key is the variable in which the provider's own tools look for a key, if that is not NAME_API_KEY.
	Key string
	// Free means that its models cost nothing, and that it needs no key.
	Free bool
	// Model is the id of a general model, which setup offers.
	Model string
	// GenAI and Pi are its names in the two price catalogues, and OTel in OpenTelemetry's conventions. Empty means Name.
	GenAI, Pi, OTel string
	Dialect
}

var openAI = Dialect{PDFs: true, Summaries: true, MaxCompletionTokens: true, CacheKey: true, SchemasBesideTools: true, ReasonsUnsampled: true, Tidy: true}

// All lists the presets, in the order in which spore looks for a first model.
var All = []Preset{
	{
		Name: "anthropic", API: protocol.Messages, URL: "https://api.anthropic.com/v1", Model: "claude-sonnet-5-5",
		Dialect: Dialect{KeyHeaderOnly: true, Tidy: true, Summaries: true, LongCache: true, SchemasBesideTools: true},
	},
	{
		Name: "openai", API: protocol.Responses, URL: "https://api.openai.com/v1", Model: "gpt-6.1-sol",
		Dialect: openAI,
	},
	{
		Name: "openrouter", API: protocol.Chat, URL: "https://openrouter.ai/api/v1", Model: "anthropic/claude-sonnet-5.5",
		Dialect: Dialect{PDFs: true, Bills: true, CacheHeader: "X-Session-Id", ClaudeIDs: "anthropic/", EffortObject: true, Schemas: true},
	},
	{
		Name: "gemini", API: protocol.Chat, URL: "https://generativelanguage.googleapis.com/v1beta/openai", Model: "gemini-3.8-flash",
		GenAI: "google", Pi: "google", OTel: "gcp.gemini",
		Dialect: Dialect{ThoughtSignatures: true, IncludeThoughts: true, Tidy: true, PDFs: true, PDFsAsImages: true, Schemas: true},
	},
	{
		Name: "xai", API: protocol.Chat, URL: "https://api.x.ai/v1", Model: "grok-4.7",
		GenAI: "x-ai", OTel: "x_ai",
		Dialect: Dialect{Bills: true, MaxCompletionTokens: true, CacheHeader: "X-Grok-Conv-Id", Schemas: true},
	},
	{
		Name: "deepseek", API: protocol.Chat, URL: "https://api.deepseek.com", Model: "deepseek-flash",
		Dialect: Dialect{ImageIDs: "flash", NoFiles: true, ReasoningContent: true, ThinkingSwitch: true},
	},
	{
		Name: "groq", API: protocol.Chat, URL: "https://api.groq.com/openai/v1", Model: "openai/gpt-oss-120b",
		Dialect: Dialect{MaxCompletionTokens: true},
	},
	{
		Name: "mistral", API: protocol.Chat, URL: "https://api.mistral.ai/v1", Model: "mistral-medium-latest",
		OTel:    "mistral_ai",
		Dialect: Dialect{MistralRules: true, CacheKey: true, Schemas: true},
	},
	{
		Name: "fireworks", API: protocol.Chat, URL: "https://api.fireworks.ai/inference/v1", Model: "accounts/fireworks/models/glm-5p3",
		Dialect: Dialect{CacheHeader: "X-Session-Affinity", Schemas: true},
	},
	{
		Name: "cerebras", API: protocol.Chat, URL: "https://api.cerebras.ai/v1", Model: "gpt-oss-120b",
		Dialect: Dialect{MaxCompletionTokens: true, Schemas: true},
	},
	{
		Name: "azure", API: protocol.Responses, Example: "https://RESOURCE.openai.azure.com", Key: "AZURE_OPENAI_API_KEY", OTel: "azure.ai.openai",
		Hosts:   []string{"*.openai.azure.*", "*.cognitiveservices.azure.*", "*.services.ai.azure.*"},
		Dialect: openAI,
	},
	{
		Name: "bedrock", API: protocol.Messages, Example: "https://bedrock-runtime.REGION.amazonaws.com", Key: "AWS_BEARER_TOKEN_BEDROCK", OTel: "aws.bedrock",
		Hosts:   []string{"*bedrock-runtime*.amazonaws.*", "*bedrock-mantle.*.aws", "*bedrock-mantle.*.amazonaws.com"},
		Dialect: Dialect{Summaries: true, LongCache: true, MaxCompletionTokens: true, SchemasBesideTools: true, Tidy: true},
	},
	{
		Name: "vertex", API: protocol.Chat, Example: "https://aiplatform.googleapis.com/v1/projects/PROJECT/locations/global", OTel: "gcp.vertex_ai",
		Hosts:   []string{"*aiplatform.googleapis.com", "aiplatform.*.rep.googleapis.com"},
		Dialect: Dialect{Summaries: true, LongCache: true, SchemasBesideTools: true, Tidy: true},
	},
	{Name: "ollama", API: protocol.Chat, URL: "http://127.0.0.1:11434/v1", Free: true, Dialect: Dialect{Schemas: true}},
	{Name: "llama.cpp", API: protocol.Chat, URL: "http://127.0.0.1:8080/v1", Free: true, Dialect: Dialect{Schemas: true}},
}

// Named finds a preset. It gives the zero Preset for any other name.
func Named(name string) Preset {
	if i := slices.IndexFunc(All, func(p Preset) bool { return p.Name == name }); i >= 0 {
		return All[i]
	}
	return Preset{}
}

// At finds the hosted provider that an address belongs to.
func At(address string) Preset {
	host := hostOf(address)
	for _, p := range All {
		matches := func(pattern string) bool {
			matched, _ := path.Match(pattern, host)
			return matched
		}
		// This runs for every item of a batch, so only a URL that may match is parsed.
		if !p.Free && p.URL != "" && strings.Contains(p.URL, host) && hostOf(p.URL) == host || slices.ContainsFunc(p.Hosts, matches) {
			return p
		}
	}
	return Preset{}
}

// Serving finds the preset behind a route. It matches a hosted provider by address first, so that a second account under
// another name is treated the same.
func Serving(route protocol.Route) Preset {
	p := Named(cmp.Or(string(route.Cloud), At(route.URL).Name, route.Provider))
	switch {
	case p.Example == "", p.Name == string(protocol.Azure) && route.API != protocol.Messages:
	case strings.Contains(route.ID, "gemini"):
		p.Dialect = Named("gemini").Dialect
	case route.API == protocol.Chat: // a cloud also serves open models, which have none of its extras
		p.Dialect = Dialect{MaxCompletionTokens: p.MaxCompletionTokens}
	}
	return p
}

func hostOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Hostname()
}
