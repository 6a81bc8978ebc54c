package definition

import (
	"crypto/sha256"
	"encoding/json"
)

// Sum is a checksum of everything in a precursor and its schema that could change an answer. Limits are left out, so that
// raising one repeats only the items that failed. Checksums are stored: changing this function makes users pay for their
// answers again.
func (d *Definition) Sum(schema string) []byte {
	var compact any
	if json.Unmarshal([]byte(schema), &compact) != nil {
		compact = schema
	}
	parts := []any{d.Body, d.Model, d.Effort, d.Temperature, compact}
	if len(d.Tools) > 0 {
		parts = append(parts, d.Tools, d.Agent, d.Environment, d.Network.String(), d.Sources, d.Secrets)
		for _, grant := range d.All() {
			parts = append(parts, grant.Path)
		}
	}
	text, _ := json.Marshal(parts)
	sum := sha256.Sum256(text)
	return sum[:]
}
