// Package suggest finds what a mistyped word was meant to be.
package suggest

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the known word that is fewest edits away, and whether it is near enough to be a typo.
func Nearest(word string, known []string) (nearest string, near bool) {
	const longest = 64 // keeps the quadratic distance cheap
	word = strings.ToLower(word[:min(len(word), longest)])
	least := 0
	for _, candidate := range known {
		lower := strings.ToLower(candidate)
		distance := levenshtein.ComputeDistance(word, lower)
		if len(word) > 2 && (strings.Contains(word, lower) || strings.Contains(lower, word)) {
			distance = min(distance, 2)
		}
		if nearest == "" || distance < least {
			nearest, least = candidate, distance
		}
	}
	return nearest, nearest != "" && least <= max(2, len(word)/3)
}

// Hint returns the hint for an unknown word. It suggests the likely word, or else lists all the known ones.
func Hint(word string, known []string) string {
	if nearest, near := Nearest(word, known); near {
		return "did you mean " + nearest + "?"
	}
	return "choose from " + strings.Join(known, ", ")
}
