package testscript

import (
	"os"
	"path/filepath"

	"github.com/spore/spore/testscript/peers"
)

// The condition [litellm] holds once `make python-peers` has installed the proxy, in $SPORE_TEST_LITELLM.
func init() {
	const variable = "SPORE_TEST_LITELLM"
	if root, err := filepath.Abs("../build/peers"); err == nil && os.Getenv(variable) == "" {
		_ = os.Setenv(variable, peers.LiteLLM.Path(root, ""))
	}
	conditions["litellm"] = func() bool { return peers.LiteLLM.Installed(filepath.Dir(os.Getenv(variable))) }
}
