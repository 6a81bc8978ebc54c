package settings

import (
	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/protocol"
)

// ProviderStatus is a provider and whether it can be called. It never holds a key.
type ProviderStatus struct {
	Name  string       `json:"name"`
	API   protocol.API `json:"api"`
	URL   string       `json:"url"`
	Free  bool         `json:"free"`
	Added bool         `json:"added"`
	// KeyVariable is the variable that has its key. Without HasKey, it is the variable to set.
	KeyVariable string `json:"keyVariable"`
	HasKey      bool   `json:"hasKey"`
	// KeyFrom, if set, is where its credential comes from instead: "command" or "aws".
	KeyFrom string `json:"keyFrom,omitempty"`
	// Ready means that it has a key or needs none. The server is not contacted.
	Ready bool `json:"ready"`
}

// Providers lists the presets and then the added providers.
func Providers(cfg *config.Config) []ProviderStatus {
	var all []ProviderStatus
	for _, provider := range cfg.Providers() {
		all = append(all, providerStatus(cfg, provider))
	}
	return all
}

// AddProvider stores a provider, or changes the one of that name.
func AddProvider(cfg *config.Config, provider config.Provider) (ProviderStatus, error) {
	if err := cfg.AddProvider(provider); err != nil {
		return ProviderStatus{}, err
	}
	provider, err := cfg.Provider(provider.Name)
	return providerStatus(cfg, provider), err
}

func providerStatus(cfg *config.Config, p config.Provider) ProviderStatus {
	status := ProviderStatus{Name: p.Name, API: p.API, URL: p.URL, Free: p.Free, Added: p.Added, KeyVariable: p.KeyNames()[0]}
	if variable := cfg.KeyName(p); variable != "" {
		status.KeyVariable, status.HasKey = variable, true
	}
	if p.KeyCommand != "" {
		status.KeyFrom = "command"
	} else if cfg.SignsForAWS(p) {
		status.KeyFrom = "aws"
	}
	status.Ready = status.HasKey || status.KeyFrom != "" || !p.NeedsKey()
	return status
}
