package deliver

import (
	"strings"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/pkg/sandbox/egress"
)

// AdoptProxy gives this process the proxy and CA certificate settings of the environment file, which a turn's broker also
// gets. Call it before the first request, and before Confine.
func AdoptProxy(cfg *config.Config) error {
	for name := range strings.FieldsSeq(egress.BrokerVariables) {
		if err := cfg.Adopt(name); err != nil {
			return err
		}
	}
	return nil
}
