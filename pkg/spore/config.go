package spore

import (
	"github.com/spore/spore/pkg/broker/script"
	"github.com/spore/spore/pkg/config"
)

// LoadConfig reads the configuration for a program that sends messages. With it, a mistake in a scripted model is reported
// before any turn starts.
func LoadConfig() (*config.Config, error) {
	settings, err := config.Load()
	if err == nil {
		settings.CheckScript = func(path, text string) error {
			_, err := script.Parse(path, text)
			return err
		}
	}
	return settings, err
}
