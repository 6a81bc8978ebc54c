package project

import (
	"path/filepath"
	"strings"
)

// LearnShown learns secret values from what git has printed of a hidden file, since an earlier version may have other values.
// It covers the whole output of "git show HEAD~:.env", the file's part of a patch, and its lines in the output of "git grep".
func (g *Guard) LearnShown(command, output string) {
	for word := range strings.FieldsFuncSeq(command, func(r rune) bool { return strings.ContainsRune(" \t\n;|&()\\\"'", r) }) {
		if at := strings.LastIndexByte(word, ':'); at >= 0 && g.wasSecret(word[at+1:]) {
			g.learnText([]byte(output))
			return
		}
	}
	var shown strings.Builder
	inPatch := false
	for line := range strings.Lines(output) {
		switch {
		case strings.HasPrefix(line, "diff --git "):
			_, path, _ := strings.Cut(strings.NewReplacer("\n", "", `"`, "").Replace(line), " b/")
			inPatch = g.wasSecret(path)
		case strings.HasPrefix(line, "commit "):
			inPatch = false
		case inPatch && strings.ContainsAny(line[:1], "+- "):
			shown.WriteString(line[1:])
		default:
			if parts := strings.SplitN(line, ":", 3); len(parts) == 3 && !strings.Contains(parts[0]+parts[1], " ") && g.wasSecret(parts[1]) {
				shown.WriteString(parts[2])
			}
		}
	}
	g.learnText([]byte(shown.String()))
}

// wasSecret judges a path that may no longer exist.
func (g *Guard) wasSecret(path string) bool {
	path = filepath.Clean(path)
	level := secrecyOf(filepath.Base(path))
	return g.hidden[path] || level == secret || level == secretIfKey
}
