package deliver

import (
	"strings"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/sandbox/egress"
)

// AdoptProxy gives this process the proxy and the roots of the environment file, as a turn's broker gets them.
// Call it before the first request, and before Confine.
func AdoptProxy(cfg *config.Config) error {
	for name := range strings.FieldsSeq(egress.BrokerVariables) {
		if err := cfg.Adopt(name); err != nil {
			return err
		}
	}
	return nil
}
