// Package names has the rule for the name of a spore, a schedule, a plugin and the like, each of which names a file.
package names

import "github.com/spore/spore/pkg/fault"

const maxLength = 64

// Check refuses all but a letter followed by letters, digits, - and _.
func Check(name string) error {
	valid := name != "" && len(name) <= maxLength
	for i, r := range name {
		letter := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
		valid = valid && (letter || i > 0 && ('0' <= r && r <= '9' || r == '-' || r == '_'))
	}
	if !valid {
		return fault.New(fault.BadName, "%.80q is not a name", name).Hint("use a letter, then letters, digits, - or _, %d in all at most", maxLength)
	}
	return nil
}
