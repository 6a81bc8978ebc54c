package config

import (
	"os"
	"strings"
)

// Adopt copies the variables with a prefix from the environment file into this process's environment. It is for libraries that
// read only the environment. Variables that are already set are not changed.
func (c *Config) Adopt(prefix string) error {
	for name := range c.variables {
		if strings.HasPrefix(name, prefix) {
			if err := os.Setenv(name, c.Env(name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Traced reports whether the OpenTelemetry variables ask for traces.
func (c *Config) Traced() bool {
	return c.Env("OTEL_EXPORTER_OTLP_ENDPOINT")+c.Env("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") != "" &&
		!strings.EqualFold(c.Env("OTEL_SDK_DISABLED"), "true") && !strings.EqualFold(c.Env("OTEL_TRACES_EXPORTER"), "none")
}
