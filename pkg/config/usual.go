package config

// UsualModel is a general model of the provider's that the price table knows, as provider/id, or empty if there is no telling.
func (p Provider) UsualModel() string {
	id, known := map[string]string{
		"anthropic":  "claude-sonnet-5-5",
		"openai":     "gpt-6.1-sol",
		"openrouter": "anthropic/claude-sonnet-5.5",
		"gemini":     "gemini-3.8-flash",
		"xai":        "grok-4.7",
		"deepseek":   "deepseek-flash",
		"groq":       "openai/gpt-oss-120b",
		"mistral":    "mistral-medium-latest",
		"fireworks":  "accounts/fireworks/models/gpt-oss-120b",
		"cerebras":   "gpt-oss-120b",
	}[p.Name]
	if !known {
		return ""
	}
	return p.Name + "/" + id
}
