package proxy

import "io"

// Without reads source with each usual spelling of a value overwritten by asterisks.
func Without(value string, source io.Reader) io.Reader {
	return &scrubbed{scrubber: scrubber{needles: spellings(value)}, source: source}
}
