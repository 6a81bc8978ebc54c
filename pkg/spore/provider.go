package spore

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
	// KeyVariable is where its key is or, unless HasKey, where one would go.
	KeyVariable string `json:"keyVariable"`
	HasKey      bool   `json:"hasKey"`
	// Ready means that it has a key or needs none. Nothing is asked of the server.
	Ready bool `json:"ready"`
}

// Providers lists the presets and then the added providers.
func (h *Host) Providers() []ProviderStatus {
	var all []ProviderStatus
	for _, provider := range h.Config.Providers() {
		all = append(all, h.providerStatus(provider))
	}
	return all
}

// AddProvider stores a provider, or changes the one of that name.
func (h *Host) AddProvider(provider config.Provider) (ProviderStatus, error) {
	if err := h.Config.AddProvider(provider); err != nil {
		return ProviderStatus{}, err
	}
	provider, err := h.Config.Provider(provider.Name)
	return h.providerStatus(provider), err
}

func (h *Host) providerStatus(p config.Provider) ProviderStatus {
	status := ProviderStatus{Name: p.Name, API: p.API, URL: p.URL, Free: p.Free, Added: p.Added, KeyVariable: p.KeyNames()[0]}
	if variable := h.Config.KeyName(p); variable != "" {
		status.KeyVariable, status.HasKey = variable, true
	}
	status.Ready = status.HasKey || !p.NeedsKey()
	return status
}
