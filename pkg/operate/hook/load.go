package hook

import "github.com/spore/spore/pkg/config"

// Load reads hooks.json. A broken hook is returned too, with its Problem set.
func Load(read func(name string) (config.ServerFile, error)) ([]Hook, error) {
	file, err := read(config.HooksFile)
	if err != nil {
		return nil, err
	}
	return Parse(file)
}
