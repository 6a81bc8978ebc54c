package mcpspec

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// Redact masks the credentials in an agent's or an editor's JSON settings. The file keeps its size and its comments, and stays
// valid. A reference to a variable or a file is no credential.
func Redact(settings []byte) []byte {
	const shortest = 6
	settings = slices.Clone(settings)
	var name, last string
	for _, at := range regexp.MustCompile(`"((?:[^"\\\n]|\\.)*)"(\s*:)?`).FindAllSubmatchIndex(settings, -1) {
		text := string(settings[at[2]:at[3]])
		if isName := at[4] >= 0; isName {
			name, last = text, ""
			continue
		}
		refers := strings.Contains(text, "${") || strings.Contains(text, "{env:") || strings.Contains(text, "{file:")
		holds := namesSecret(name) || isSecretFlag(last) || assignsSecret(text) || slices.ContainsFunc(strings.Fields(text), holdsLogin) ||
			name == "url" && holdsToken(text)
		if holds && !refers && len(text) >= shortest {
			copy(settings[at[2]:], bytes.Repeat([]byte("x"), len(text)))
		}
		name, last = "", text
	}
	return settings
}
