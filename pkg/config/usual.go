package config

// UsualModel is a provider's mid-priced general model, as provider/id, or empty if there is no telling.
func (p Provider) UsualModel() string {
	id, known := map[string]string{
		"anthropic":  "claude-sonnet-5-5",
		"openai":     "gpt-6.1-sol",
		"openrouter": "anthropic/claude-sonnet-5.5",
	}[p.Name]
	if !known {
		return ""
	}
	return p.Name + "/" + id
}
