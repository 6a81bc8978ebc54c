package snapshot

import (
	"bytes"
	"strings"

	"github.com/git-pkgs/gitignore"

	"github.com/spore/spore/pkg/base/beneath"
)

const maxRules = 1 << 20

// ignoreFile is a file of git's patterns, with those of the directories above it. A path is tried against these alone,
// since a large tree has thousands. It is read only once a path is asked about, which in most scans none is.
type ignoreFile struct {
	outer *ignoreFile
	// prefix is the directory that it rules, with a final slash.
	prefix  string
	read    func() []byte
	matcher *gitignore.Matcher
}

func (f *ignoreFile) ignores(path string, isDir bool) bool {
	if f.matcher == nil {
		f.matcher = gitignore.New("")
		f.addTo(f.matcher)
	}
	return f.matcher.MatchPath(path, isDir)
}

func (f *ignoreFile) addTo(matcher *gitignore.Matcher) {
	if f.outer != nil {
		f.outer.addTo(matcher)
	}
	matcher.AddPatterns(f.read(), strings.TrimSuffix(f.prefix, "/"))
}

// patternsIn gives none for a file that cannot be read.
func patternsIn(dir *beneath.Dir, name string) []byte {
	text, err := dir.Read(name, maxRules)
	if err != nil {
		return nil
	}
	return bytes.TrimPrefix(text, []byte("\xef\xbb\xbf"))
}
