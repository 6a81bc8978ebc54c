package project

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-pkgs/gitignore"
	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/beneath"
	"github.com/spore/spore/pkg/base/scrub"
	"github.com/spore/spore/pkg/base/textfile"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/inspect/credential"
)

const (
	// maxJudged is how much of a file is searched. A file larger than maxSettingsFile is assumed to be data.
	maxJudged, maxSettingsFile = 256 << 10, 64 << 10
	// maxValues limits the secret values learnt from one lent directory, and maxLearntFrom the files read in one hidden
	// directory.
	maxValues, maxLearntFrom = 20_000, 200
)

// holdsSecret decides from its content whether to hide a file that git does not track. If the file stays readable, it learns
// the file's secret values.
func (g *Guard) holdsSecret(at *place, name string) bool {
	lower := original(strings.ToLower(name))
	kind := kindOf(lower)
	if kind == opaque || at.inBuilt && (kind != settingsFile || !namesCredentials(lower)) {
		return false
	}
	path := at.prefix + name
	var stat unix.Stat_t
	if g.tracks(at.repository, path[len(at.repository):]) || at.dir.Lstat(name, &stat) != nil || stat.Size == 0 {
		return false
	}
	inSecrets := at.prefix != "" && (at.name == "secrets" || at.name == "credentials")
	if kind == settingsFile && (namesCredentials(lower) || inSecrets) && g.ignores(at, path) {
		return true
	}
	if g.clean.has(path, &stat) {
		return false
	}
	content, _ := at.dir.Read(name, maxJudged)
	if content == nil {
		return false
	}
	var tokens, passwords []string
	telling := namesSettings(lower)
	if !bytes.Contains(content[:min(len(content), 512)], []byte{0}) {
		tokens = credential.Tokens(content)
		if kind == settingsFile && (telling || stat.Size <= maxSettingsFile) || kind == program && telling {
			passwords = credential.Settings(content, kind == program)
		}
		if word := credential.Lone(content); word != "" && kind == settingsFile && namesOneSecret(lower) {
			passwords = append(passwords, word)
		}
	}
	if tokens == nil && passwords == nil {
		g.clean.add(path, &stat)
		return false
	}
	g.learn(slices.Concat(tokens, passwords))
	// A log must stay writable, and an untracked program may be just what the agent is working on.
	certain := kind == settingsFile && stat.Size <= maxSettingsFile && (tokens != nil || slices.ContainsFunc(passwords, scrub.LooksRandom))
	return kind != logFile && (telling || certain || g.ignores(at, path))
}

// ignores reports whether a repository's own rules ignore a path.
func (g *Guard) ignores(at *place, path string) bool {
	if at.ignored == nil {
		tree := filepath.Join(g.Root, at.repository)
		rules := gitignore.New("")
		text, _ := beneath.ReadFile(tree, ".git/info/exclude", maxSettings)
		rules.AddPatterns(text, "")
		dir := ""
		for name := range strings.SplitSeq(at.prefix[len(at.repository):], "/") {
			text, _ = beneath.ReadFile(tree, filepath.Join(dir, ".gitignore"), maxSettings)
			rules.AddPatterns(text, dir)
			dir = filepath.Join(dir, name)
		}
		at.ignored = rules
	}
	return at.ignored.Match(path[len(at.repository):])
}

// learnFrom notes the secrets in a hidden file, or in the first files below a hidden directory.
func (g *Guard) learnFrom(dir *beneath.Dir, entry beneath.Entry, room *int) {
	if *room--; entry.Type.IsRegular() {
		content, _ := dir.Read(entry.Name, maxSettings)
		if kindOf(strings.ToLower(entry.Name)) == program { // where most values are expressions
			g.learn(slices.Concat(credential.Tokens(content), credential.Settings(content, true)))
		} else {
			g.learnText(content)
		}
	}
	if !entry.Type.IsDir() {
		return
	}
	inner, err := dir.Enter(entry.Name, beneath.Reading)
	if err != nil {
		return
	}
	defer inner.Close()
	entries, _ := inner.ListUpTo(maxLearntFrom)
	for _, entry := range entries {
		if *room > 0 && kindOf(strings.ToLower(entry.Name)) != opaque {
			g.learnFrom(inner, entry, room)
		}
	}
}

func (g *Guard) learnText(content []byte) {
	if text, err := textfile.Text(fault.Usage, "", content); err == nil {
		content = []byte(text)
	}
	if bytes.IndexByte(content, 0) < 0 {
		g.learn(credential.Values(content))
	}
}

func (g *Guard) learn(values []string) {
	g.learning.Lock()
	defer g.learning.Unlock()
	for _, value := range values {
		if !g.known[value] && len(g.known) < maxValues {
			g.known[value], g.fresh = true, append(g.fresh, value)
		}
	}
}

// Learnt returns the secret values that have been found since it was last called.
func (g *Guard) Learnt() (values []string) {
	values, g.fresh = g.fresh, nil
	return values
}
